import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import decodelab
from decodelab.results.summary import Summary
from decodelab_server.cli.main import app
from tests.support.data import SIGNAL, refusal_of, write_image, write_participants, write_rois, write_subjects
from tests.support.formats import write_series

SPACE = {"template": "MNI152"}
TEST = {"kind": "permutation", "count": 15}


@pytest.fixture(scope="module")
def subjects(tmp_path_factory):
    return write_subjects(tmp_path_factory.mktemp("data") / "subjects", range(1, 9))


def analysis_of(folder, data=(), **settings):
    regions = {"kind": "searchlight", "radius": 1.5}
    return {"data": {"path": folder, **dict(data)}, "classes": ["A", "B"], "regions": regions} | settings


def test_a_failed_or_a_new_subject_leaves_the_others_as_they_are(tmp_path):
    data, out = write_subjects(tmp_path / "data", [1, 2]), tmp_path / "out"
    write_subjects(data, [3], conditions="AC")
    assert "sub-03: " in refusal_of(decodelab.run, analysis_of(data), out, workers=1)
    kept = out / "subjects/sub-01/accuracy.nii.gz"
    written = kept.stat().st_mtime_ns

    (data / "sub-03").rename(tmp_path / "wrong")
    summary = decodelab.run(analysis_of(write_subjects(data, [3, 4])), out, workers=1, overwrite=True)
    assert summary.subjects == ["sub-01", "sub-02", "sub-03", "sub-04"]
    assert kept.stat().st_mtime_ns == written
    decodelab.run(analysis_of(data, model={"C": 2}), out, workers=1, overwrite=True)
    assert kept.stat().st_mtime_ns > written
    assert "declare one template" in refusal_of(
        decodelab.run_group, {"scores": {"path": str(out)}, "method": "t"}, tmp_path / "group"
    )


def test_a_corrected_table_of_participants_reaches_the_subject_that_it_is_about(tmp_path):
    data, out, written = write_subjects(tmp_path / "data", [1, 2]), tmp_path / "out", set()
    for age in (30, 40):
        (data / "participants.tsv").write_text(f"participant_id\tage\nsub-01\t25\nsub-02\t{age}")
        decodelab.run(analysis_of(data), out, workers=1, overwrite=True)
        assert Summary.read(out / "subjects/sub-02").participant == {"age": str(age)}
        written.add((out / "subjects/sub-01/accuracy.nii.gz").stat().st_mtime_ns)
    assert len(written) == 1


def test_a_corrected_repetition_time_leaves_no_subject_as_it_was(tmp_path):
    for subject in ("sub-01", "sub-02"):
        data = write_series(tmp_path / "data", n_runs=2, subject=subject)
    analysis = analysis_of(data, classes=["face", "house"], regions={"kind": "wholebrain"})
    decodelab.run(analysis, tmp_path / "again", workers=1)
    (data / "task-see_bold.json").write_text('{"RepetitionTime": 2.1}')
    for out in ("again", "fresh"):
        decodelab.run(analysis, tmp_path / out, workers=1, overwrite=True)
    again, fresh = ((tmp_path / out / "subjects/sub-02/predictions.tsv").read_text() for out in ("again", "fresh"))
    assert again == fresh


def test_a_study_leads_to_a_labelled_cluster_table(subjects, tmp_path):
    decodelab.run(analysis_of(subjects, {"space": SPACE}, test=TEST), tmp_path / "study", workers=1)
    write_rois(tmp_path / "atlas.nii")
    test = {"scores": {"path": "study"}, "count": 2000, "prevalence_count": 100_000}
    (tmp_path / "test.json").write_text(json.dumps(test | {"atlas": "atlas.nii", "names": {"3": "=right"}}))
    ran = CliRunner().invoke(app, ["group", str(tmp_path / "test.json"), "--out", str(tmp_path / "group")])
    assert "Significant in 1 cluster" in ran.stdout

    mean, significant, bound = (
        nib.load(tmp_path / f"group/{name}.nii.gz").get_fdata()
        for name in ("accuracy", "accuracy_significant", "prevalence")
    )
    own = [nib.load(path).get_fdata() for path in (tmp_path / "study").glob("subjects/*/accuracy.nii.gz")]
    np.testing.assert_allclose(mean, np.mean(own, axis=0), rtol=1e-6)
    assert np.isfinite(significant[SIGNAL]).all()
    assert np.isnan(significant[5:]).all()
    assert np.nanmax(bound[SIGNAL]) > 50
    [cluster] = pd.read_csv(tmp_path / "group/accuracy_clusters.tsv", sep="\t").itertuples()
    assert (cluster.n_voxels, cluster.label) == (np.isfinite(significant).sum(), "'=right")
    again = decodelab.run_group(tmp_path / "group/group.json", tmp_path / "again")
    assert again.headline in ran.stdout

    small = {"scores": {"path": str(tmp_path / "study")}, "prevalence": False, "smoothing_mm": 4, "count": 1000}
    decodelab.run_group(small | {"mask": str(write_image(tmp_path / "mask.nii", SIGNAL))}, tmp_path / "small")
    assert (np.isfinite(nib.load(tmp_path / "small/accuracy_p.nii.gz").get_fdata()) == SIGNAL).all()


def test_rois_need_no_space(subjects, tmp_path):
    regions = {"kind": "roi", "labels": str(write_rois(tmp_path / "rois.nii"))}
    decodelab.run(analysis_of(subjects, regions=regions, similarity={}), tmp_path / "study", workers=1)
    summary = decodelab.run_group({"scores": {"path": str(tmp_path / "study")}}, tmp_path / "group")
    assert "flipping signs in 256 ways" in summary.description
    assert [p <= 0.05 for p in summary.measures[0].test.p_corrected] == [True, False]


@pytest.mark.parametrize(
    ("design", "n_labellings"),
    [({"group": "pair", "folds": "leave_one_run_out"}, 8), ({"group": "subject", "folds": "stratified", "k": 2}, 35)],
)
def test_between_groups_whole_subjects_are_exchanged(subjects, tmp_path, design, n_labellings):
    data = {"space": SPACE, "join": [write_participants(tmp_path / "participants.csv", range(1, 9))]}
    pooled = {"subjects": "together", "class_column": "group", "classes": ["control", "patient"], "design": design}
    settings = pooled | {"regions": {"kind": "wholebrain"}, "test": {"kind": "permutation"}}
    decodelab.run(analysis_of(subjects, data, **settings), tmp_path / "out", workers=1)
    labels = pd.read_csv(tmp_path / "out/permutations/accuracy_labels.tsv", sep="\t").to_numpy()
    assert len(labels) == n_labellings
    assert not np.ptp(labels.reshape(n_labellings, 8, 12), axis=2).any()


@pytest.mark.parametrize("design", [{}, {"table": None}])
def test_pooling_tests_on_subjects_that_the_model_has_not_seen(subjects, tmp_path, design):
    settings = {"subjects": "together", "design": design, "regions": {"kind": "wholebrain"}}
    assert "no such space" in refusal_of(decodelab.run, analysis_of(subjects, **settings), tmp_path)
    data = {"space": SPACE, "edits_of": {"sub-02": {"excluded": {0: "motion", 1: "motion"}}}}
    decodelab.run(analysis_of(subjects, data, **settings), tmp_path, workers=1)
    predictions = pd.read_csv(tmp_path / "predictions.tsv", sep="\t")
    assert predictions.groupby("fold").size().tolist() == [12, 10, *[12] * 6]


def test_one_subject_with_unequal_classes_gives_all_the_balanced_accuracy(tmp_path):
    data = write_subjects(write_subjects(tmp_path / "data", [1, 3]), [2], conditions="AAB")
    summary = decodelab.run(analysis_of(data, regions={"kind": "wholebrain"}), tmp_path / "out", workers=1)
    scores = pd.read_csv(tmp_path / "out/scores.tsv", sep="\t")
    assert scores["measure"].tolist() == ["balanced_accuracy"] * (1 + len(summary.subjects))
