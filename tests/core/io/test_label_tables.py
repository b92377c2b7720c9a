"""The label tables of atlases, and their match to an image's labels."""

import random

import numpy as np
import pytest

from decodelab import InputError, read_dataset
from decodelab.geometry.grid import Grid
from decodelab.io.arrays import make_image_from_array
from decodelab.io.input_images import InputImage
from decodelab.io.tables.label_names import parse_label_names, read_label_names
from decodelab.regions.rois import Roi, named_rois
from tests.support.data import GRID, MASK, SIGNAL
from tests.support.formats import assert_mutations_are_handled, get_error_code

FSL_XML = """<?xml version="1.0" encoding="ISO-8859-1"?>
<atlas version="1.0"><header><name>Test</name><type>{}</type></header><data>
<label index="{}" x="48" y="94" z="35">Heschl's Gyrus (H1 &amp; H2)</label>
<label index="{}" x="25" y="70" z="32">Précuneus, left </label>
</data></atlas>"""
FSL_NAMES = {1: "Heschl's Gyrus (H1 & H2)", 2: "Précuneus, left"}
TABLES = {
    "FSL probabilistic": (FSL_XML.format("Probabilistic", 0, 1), FSL_NAMES),
    "FSL misspelt": (FSL_XML.format("Probabalistic", 0, 1), FSL_NAMES),
    "FSL label": (FSL_XML.format("Label", 1, 2), FSL_NAMES),
    "AAL XML": (
        "<atlas><header><type>Label</type></header><data><label><index>2001</index><name>Precentral_L</name></label>"
        "</data></atlas>",
        {2001: "Precentral_L"},
    ),
    "AAL code first": (
        "FAG\tPrecentral_L\t2001\nF1G\tFrontal_Sup_L\t2101\n",
        {2001: "Precentral_L", 2101: "Frontal_Sup_L"},
    ),
    "AAL code last": ("1 Precentral_L 2001\n2 Precentral_R 2002\n\n", {1: "Precentral_L", 2: "Precentral_R"}),
    "FreeSurfer": (
        "#$Id: LUT\n\n#No. Label Name:      R   G   B   A\n0   Unknown    0   0   0   0\n"
        "# the label below is a number\n17\tLeft-Hippocampus   220 216 20  0\n14  3rd-Ventricle\t204\t182\t142\t0\n",
        {0: "Unknown", 17: "Left-Hippocampus", 14: "3rd-Ventricle"},
    ),
    "ITK-SNAP": (
        '# IDX -R- -G- -B- -A-- VIS MSH LABEL\n 0 0 0 0 0 0 0 "Clear Label"\n 1 255 0 0 0.5 1 1 "Label 1"\n'
        ' 5 0 255 0 1 1 1 "CA1, left"\n',
        {0: "Clear Label", 1: "Label 1", 5: "CA1, left"},
    ),
    "Workbench": ("Area 17\n12 255 0 0 255\nlabel\n3 0 255 0 255\n", {12: "Area 17", 3: "label"}),
    "FSLeyes": ("1 0.5 0.0 1.0 Frontal Pole\n2 1.0 0.2 0.0 Insula\n", {1: "Frontal Pole", 2: "Insula"}),
    "numbers in names": ("1 Area 17\n2 Area 18\n", {1: "Area 17", 2: "Area 18"}),
    "further columns": ('"1"\t"V1"\t"left"\n"2"\t"V2"\t"right"\n', {1: "V1", 2: "V2"}),
    "quoted": ('1,"Gyrus, left"\n2,"Gyrus, right"\n', {1: "Gyrus, left", 2: "Gyrus, right"}),
}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("latin-1", "\n")])
@pytest.mark.parametrize("name", TABLES)
def test_each_format_gives_the_names_by_image_label(name, encoding, newline):
    text, expected = TABLES[name]
    assert parse_label_names(text.replace("\n", newline).encode(encoding), "names") == expected


@pytest.mark.parametrize(
    "text",
    [
        FSL_XML.format("", 0, 1),
        FSL_XML.format("Label", 1, 1),
        FSL_XML.format("Label", 1, 2)[:-9],
        '<!DOCTYPE a [<!ENTITY x "y">]><atlas/>',
        "V1\n1 255 0 0 255\n2 0 255 0 255\n",
        "V1\nV2\n",
        "1 V1\nV2 2\n3 V3\n",
    ],
    ids=["no type", "repeated", "truncated", "entity", "missing name", "no numbers", "swapped row"],
)
def test_an_ambiguous_or_damaged_table_is_refused(text):
    assert get_error_code(parse_label_names, text.encode(), "names") == "bad_table"


@pytest.mark.parametrize("name", ["AAL code first", "FreeSurfer", "ITK-SNAP", "FSLeyes"])
def test_the_order_of_rows_does_not_matter(name):
    text, expected = TABLES[name]
    lines, generator = text.splitlines(), random.Random(0)
    for _ in range(10):
        assert parse_label_names("\n".join(generator.sample(lines, len(lines))).encode(), "names") == expected


@pytest.mark.parametrize("name", TABLES)
def test_a_mutated_table_gives_names_or_a_refusal(tmp_path, name):
    (path := tmp_path / "names.txt").write_text(TABLES[name][0])
    assert_mutations_are_handled([path], lambda: read_label_names(path), 100)


def build_rois(study, names):
    """Label 1 is SIGNAL, and label 2 the rest of the mask."""
    images = {"atlas": make_image_from_array("atlas", np.where(SIGNAL, 1, 2 * MASK), GRID)}
    return named_rois(read_dataset(study), Roi(kind="roi", labels="atlas", names=names), images)


@pytest.mark.parametrize(
    ("names", "expected_names", "expected_codes"),
    [
        ({0: "Background", 1: "a", 2: "b"}, ["a", "b"], []),
        ({0: "a", 1: "b"}, ["a", "b"], ["names_from_zero"]),
        ({0: "Unknown", 1: "a", 2: "b", 3: "c"}, ["a", "b"], ["unused_names"]),
        ({1: "a"}, ["a", "2"], ["unnamed_labels"]),
    ],
)
def test_names_are_matched_to_labels_and_the_rest_is_reported(study, names, expected_names, expected_codes):
    rois = build_rois(study, names)
    assert (rois.names, len(rois.voxels[0])) == (expected_names, SIGNAL.sum())
    assert [finding.code for finding in rois.findings] == expected_codes


@pytest.mark.parametrize("names", [{2001: "a", 2002: "b"}, {2: "a", 3: "b"}, {0: "a", 1: "b", 2: "c"}])
def test_names_that_contradict_the_labels_are_refused(study, names):
    assert get_error_code(build_rois, study, names) == "names_mismatch"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 Precentral_L 1\n2 Precentral_R 2\n35 ACC_L \n", {1: "Precentral_L", 2: "Precentral_R", 35: "ACC_L"}),
        ("1 Area 1\n2 Area 2\n", {1: "Area 1", 2: "Area 2"}),
        (",roi_id,roi_name\n0,2,V1\n1,1,V2\n", {2: "V1", 1: "V2"}),
        ('"","ROI","Name"\n"1",17,"HC"\n"2",18,"Amygdala"\n', {17: "HC", 18: "Amygdala"}),
        ("index\tlabel_name\n1\tV1\n2\tV2\n", {1: "V1", 2: "V2"}),
        ("1,L,V1\n2,R,V1\n", {1: "L V1", 2: "R V1"}),
        ("01 - V1v\n02 - V1d\n", {1: "V1v", 2: "V1d"}),
    ],
)
def test_row_numbers_and_repeated_labels_are_not_taken_for_labels_or_names(text, expected):
    assert parse_label_names(text.encode(), "names.txt") == expected


def test_contradictory_label_columns_are_refused():
    assert get_error_code(parse_label_names, b"index,id,name\n1,2,A\n2,1,B\n", "names.csv") == "bad_table"


def test_probability_map_in_percent_is_no_label_image():
    percentages = np.rint(100 * np.exp(-((np.indices((12, 12, 12)) - 5.7) ** 2).sum(axis=0) / 14))
    grid = Grid(shape=percentages.shape, affine=GRID.affine)
    image = InputImage("insula.nii", "", grid, percentages.reshape(1, -1).astype(np.float32))
    assert get_error_code(lambda: image.labels) == "not_labels"


def test_freesurfer_statistics_are_no_label_table():
    content = (
        b"# ColHeaders  Index SegId NVoxels Volume_mm3 StructName\n  1   4  7123  7123.0  Left-Lateral-Ventricle\n"
    )
    with pytest.raises(InputError, match="statistics"):
        parse_label_names(content, "aseg.stats")
