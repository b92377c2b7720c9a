"""The methods paragraph, the report and the slices."""

import base64
import io
import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image

import decodelab
from decodelab.design.table import design_table, designs_in
from decodelab.geometry.grid import Grid
from decodelab.reporting.layers import MapChoice, layer_of
from decodelab.reporting.montage import montage_figure
from decodelab.results.paragraph.references import REFERENCES
from decodelab.results.summary import Summary
from decodelab.results.tables import read_table, write_table
from tests.support.arrays import analysis_of, experiment, plan_of, study_of
from tests.support.data import GRID, SIGNAL, refusal_of, run, write_image, write_rois, write_study, write_subjects
from tests.support.server import DECODELAB

SPHERE = {"kind": "sphere", "name": "s", "centre_mm": [3, 0, 0], "radius_mm": 4}
CATEGORY = {"kind": "category", "column": "hand"}


def section(page, title):
    texts = []
    for element in page.find("h2", string=title).find_next_siblings():
        if element.name in ("h2", "script"):
            break
        texts.append(element.get_text(" "))
    return " ".join(" ".join(texts).split())


def report_of(folder):
    return BeautifulSoup(decodelab.write_report(folder).read_text(), "html.parser")


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        (
            {},
            ["96 patterns from 8 runs", "training samples", "(C = 1; Cortes", "(8 folds)"],
            ["permutation", "weighted"],
        ),
        ({"scaling": {"fit": "run", "clip": [-3, 3]}}, ["from each run", "between -3 and 3"], ["fold's training"]),
        (
            {"model": {"kind": "lda"}, "measures": ["auc", "pattern"]},
            ["in each fold and then averaged", "Haufe"],
            ["Cortes"],
        ),
        ({"tuning": {"C": [0.5, 2]}, "solver": "general"}, ["nested", "0.5 and 2", "Pedregosa"], ["C = 1"]),
        ({"design": {"only": {"hand": "left"}}}, ["“hand” “left”", "weighted inversely", "Balanced accuracy"], []),
        (
            {"confounds": ["rt"], "selection": [{"method": "rfe", "keep": 0.5}]},
            ["Snoek", "Guyon et al. 2002) kept 50%"],
            [],
        ),
        ({"target": "rt", "purpose": "prediction"}, ["Smola", "Fisher's z", "aim was prediction"], ["effect sizes"]),
        (
            {"regions": {"kind": "roi", "rois": [SPHERE], "origin": "independent"}},
            ["independently", "“s” (7 voxels)"],
            [],
        ),
        ({"similarity": {}}, ["Walther", "patterns' scatter"], ["scaled", "Kriegeskorte"]),
        ({"similarity": {"distance": "cosine", "between": "samples", "models": [CATEGORY]}}, ["2008"], ["noise"]),
        (
            {
                "regions": {"kind": "searchlight", "radius": 2},
                "test": {"kind": "permutation", "count": 9, "correction": "fdr"},
            },
            ["less than 2 voxels", "in 10 ways", "Benjamini"],
            ["TFCE", "all the distinct"],
        ),
    ],
)
def test_the_methods_say_what_ran_and_nothing_else(tmp_path, settings, said, unsaid):
    summary = decodelab.run(analysis_of(**settings), tmp_path, dataset=experiment(), workers=1)
    text = " ".join(summary.methods)
    assert [words for words in said if words not in text] == []
    assert [words for words in unsaid if words in text] == []
    cited = set(re.findall(r"\w+(?: and \w+| et al\.)? (?:19|20)\d\d", text))
    assert {REFERENCES[citation] for citation in cited} == set(summary.references)
    assert report_of(tmp_path).find(id="methods").text == text


def test_a_report_has_it_all_and_users_text_stays_text(tmp_path):
    names = ["</script><b>x", "=cmd|{{ 7 * 7 }}$\\frac$"]
    study = write_study(tmp_path / "data", names, n_runs=7)
    table = pd.read_csv(study / "samples.tsv", sep="\t")
    table.assign(onset=[0, 50] * 7).to_csv(study / "samples.tsv", sep="\t", index=False)
    run(study, tmp_path / "first try", names)
    run(write_study(tmp_path / "other data", seed=1), tmp_path / "unrelated")
    data = {"path": study, "edits": {"excluded": {0: "<i>moved</i>", 1: "<i>moved</i>"}}}
    regions = {"kind": "roi", "labels": str(write_rois(tmp_path / "rois.nii"))}
    settings = {
        "acknowledged": ["fixed_order"],
        "controls": {},
        "measures": ["pattern"],
        "test": {"kind": "permutation"},
    }
    run(None, tmp_path / "out", names, data=data, regions=regions, **settings)

    page = report_of(tmp_path / "out")
    assert "ROI 3 100% 0.031" in section(page, "Results")
    assert f"“{names[0]}” and “{names[1]}”" in section(page, "Methods")
    assert "Acknowledged before the run The conditions come in the same order" in section(page, "Findings")
    assert "100% on order in the run" in section(page, "Findings")
    assert "run 1): <i>moved</i>" in section(page, "Exclusions")
    assert re.findall("first try|unrelated", section(page, "Other analyses of these data")) == ["first try"]
    assert "betas.nii" in section(page, "Provenance")
    assert not page.find("i")
    assert not page.find("b", string="x")
    assert all(
        link.startswith(("data:", "#")) for tag in page(["a", "img"]) if (link := tag.get("href") or tag.get("src"))
    )
    design = base64.b64decode(page.find("a", download="design.tsv")["href"].partition(",")[2]).decode()
    assert "\t'=cmd" in design
    assert "\t=cmd" not in design + (tmp_path / "out/diagnosis.tsv").read_text()

    decodelab.run(tmp_path / "out/analysis.json", tmp_path / "out", overwrite=True)
    assert not (tmp_path / "out/report.html").exists()


def test_a_report_names_files_without_the_folders_above_them(tmp_path):
    home = tmp_path / "Jane Doe"
    study = write_study(home / "betas", ["/ba/", "/pa/"])
    (home / "other").mkdir()
    mask = {"kind": "mask", "name": "m", "image": str(write_image(home / "other/rois.nii", SIGNAL))}
    regions = {"kind": "roi", "labels": str(write_rois(home / "rois.nii")), "rois": [mask]}
    run(study, home / "out", ["/ba/", "/pa/"], regions=regions)
    page = report_of(home / "out")
    assert "Jane Doe" not in str(page)
    settings = json.loads(page.find("pre").text)
    assert (settings["data"]["path"], settings["regions"]["labels"]) == ("…/betas", "…/rois.nii")
    assert settings["classes"] == {"/ba/": ["/ba/"], "/pa/": ["/pa/"]}


def test_a_study_and_its_group_test_say_what_differs_between_subjects(tmp_path):
    write_study(write_subjects(tmp_path / "data", [1, 2, 3]) / "sub-04", n_runs=8)
    data = {
        "path": tmp_path / "data",
        "space": {"template": "MNI"},
        "edits_of": {"sub-02": {"excluded": {3: "asleep"}}},
    }
    study = run(None, tmp_path / "study", data=data, test={"kind": "permutation", "count": 9}, controls={})
    group = decodelab.run_group(
        {"scores": {"path": str(tmp_path / "study")}, "count": 100, "prevalence": False}, tmp_path / "group"
    )
    for summary, name in [(study, "study"), (group, "group")]:
        page = report_of(tmp_path / name)
        assert "11 to 16 patterns from 6 to 8 runs" in section(page, "Methods")
        assert "In sub-02: 1 sample was excluded (“asleep”)." in summary.methods
        assert section(page, "Exclusions") == "In sub-02: Sample 3 (“B”, run 2): asleep"
        assert "In sub-02: There is no test sample" in section(page, "Findings")
        assert page.find("img")
        assert str(tmp_path) not in str(page)
        assert summary.sets[0].controls[0].mean == pytest.approx(50, abs=4)
    assert "Stelzer" in " ".join(group.references)
    assert sum("p values were" in sentence for sentence in group.methods) == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "value"},
        {"classes": list("abc"), "sets": "all_pairs", "design": {"train": {"side": "l"}, "both_directions": True}},
    ],
)
def test_a_design_comes_back_from_its_table(tmp_path, settings):
    plan = plan_of(study_of("abcabc", side="lllrrr"), **settings)
    write_table(design_table(plan.designs, plan.dataset), tmp_path / "design.tsv")
    for ours, read in zip(plan.designs, designs_in(read_table(tmp_path / "design.tsv")), strict=True):
        assert [(fold.set, fold.number) for fold in read.folds] == [(fold.set, fold.number) for fold in ours.folds]
        assert (read.name, read.classes) == (ours.name, ours.classes)
        for part in ("samples", "labels", "train", "test"):
            np.testing.assert_allclose(getattr(read, part), getattr(ours, part))


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("plane", ["axial", "coronal", "sagittal"])
def test_a_voxel_is_drawn_where_it_lies_with_left_on_the_left(study, tmp_path, plane, axes):
    summary, volume = run(study, tmp_path), np.full(GRID.shape, 50, np.float32)
    volume[1, 7, 5] = 100
    stored = Grid(shape=volume.transpose(axes).shape, affine=np.array(GRID.affine)[:, [*axes, 3]].tolist())
    stored.make_image(volume.transpose(axes)).to_filename(tmp_path / "accuracy.nii.gz")
    x, y, z = GRID.to_mm(np.array([1, 7, 5]))
    assert x > 0

    choice = MapChoice(plane=plane)
    cut, bar = montage_figure(layer_of(tmp_path, summary, choice), choice, None).axes
    pixels, (left, right, bottom, top) = cut.images[0].get_array(), cut.images[0].get_extent()
    rows, columns = np.nonzero(pixels[..., 0] > pixels[..., 2])
    across = left + (columns.mean() + 0.5) / pixels.shape[1] * (right - left)
    up = bottom + (rows.mean() + 0.5) / len(pixels) * (top - bottom)
    place, title = {"axial": ((x, y), "z = 8"), "coronal": ((x, z), "y = 8"), "sagittal": ((y, z), "x = 15")}[plane]
    assert ((across, up), cut.get_title()) == (pytest.approx(place, abs=0.3), f"{title} mm")
    assert (cut.get_xlim(), cut.get_ylim()) == ((left, right), (bottom, top))
    marks = sorted(cut.texts, key=lambda text: text.get_position())
    assert "".join(text.get_text() for text in marks) == ("PA" if plane == "sagittal" else "LR")
    assert bar.get_xlim() == pytest.approx((250 / 3, 100))


def test_the_commands(study, tmp_path):
    run(study, tmp_path / "out", measures=["accuracy", "weights"])
    for arguments in (["report"], ["montage", "--out", tmp_path / "slices.png", "--measure", "weights"]):
        subprocess.run([DECODELAB, *arguments, tmp_path / "out"], check=True)
    assert Summary.read(tmp_path / "out").headline in (tmp_path / "out/report.html").read_text()
    image = Image.open(io.BytesIO((tmp_path / "slices.png").read_bytes()))
    assert (image.width, round(image.info["dpi"][0])) == (2127, 300)

    assert "holds no result" in refusal_of(decodelab.write_report, tmp_path)
    assert "no map of “auc”" in refusal_of(decodelab.write_montage, tmp_path / "out", "a.svg", measure="auc")
    assert ".png or .svg" in refusal_of(decodelab.write_montage, tmp_path / "out", "a.jpg")
    (tmp_path / "out/design.tsv").unlink()
    assert "lacks" in refusal_of(decodelab.write_report, tmp_path / "out")
