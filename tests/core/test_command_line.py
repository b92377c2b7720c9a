import json
import os
import subprocess

import pytest
from typer.testing import CliRunner

from decodelab_server.cli.main import app
from tests.support.data import MASK
from tests.support.server import DECODELAB


def decodelab(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def analysis_file(folder, study, **changes):
    data = {"path": os.path.relpath(study, folder)}
    analysis = {"data": data, "classes": ["A", "B"], "regions": {"kind": "wholebrain"}} | changes
    (folder / "analysis.json").write_text(json.dumps(analysis), encoding="utf-8-sig")
    return folder / "analysis.json"


def test_run_takes_paths_from_the_analysis_file(study, tmp_path):
    command = [DECODELAB, "run", analysis_file(tmp_path, study), "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, cwd="/")
    assert (done.returncode, done.stderr) == (0, "")
    assert "in the whole brain. Chance is 50%." in done.stdout


def test_output_survives_an_ascii_terminal(study):
    done = subprocess.run([DECODELAB, "inspect", study], capture_output=True, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, b"18 samples" in done.stdout) == (0, True)


def test_inspect(study):
    report = json.loads(decodelab("inspect", study, "--json").stdout)
    assert (len(report["samples"]), report["n_voxels"], report["findings"]) == (18, MASK.sum(), [])
    assert report["samples"][4] == {"condition": "B", "run": 2, "file": "betas.nii", "volume": 4}
    assert "18 samples of 3 conditions in 6 runs" in decodelab("inspect", study).stdout


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"radius": 3}, "“radius” is not a known setting"),
        ({"regions": {"kind": "searchlight", "radius": -1}}, "radius” is not valid (given: -1)"),
        ({"regions": {"kind": "searchlight", "radius": True}}, "radius” is not valid (given: True)"),
        ({"regions": {"kind": "roi"}}, "Give an ROI image"),
        ({"regions": {"kind": "roi", "labels": "rois.nii"}}, "rois.nii is missing"),
        ({"model": {"C": float("nan")}}, "C” is not valid"),
        ({"model": {"kind": "magic"}}, "expected tags: 'svm'"),
        ({"measures": ["acuracy"]}, "(given: 'acuracy')"),
        ({"classes": ["A"]}, "at least 2 items"),
        ({"classes": ["A", "A"]}, "Two of them have the same name"),
        ({"classes": ["A", "Z"]}, "No condition is called “Z”"),
        ({"format_version": 3}, "“format_version” is not valid"),
        ({"data": {"path": "nowhere"}}, "There is no file or folder"),
    ],
)
def test_refused_input_gives_status_2_and_leaves_nothing(study, tmp_path, changes, message):
    done = decodelab("run", analysis_file(tmp_path, study, **changes), "--out", tmp_path / "out")
    assert done.exit_code == 2
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"classes": ["A",]}', "line 1 column"), ("[" * 100_000, "not valid JSON"), ('{"a": 1, "a": 2}', "“a” twice")],
    ids=["comma", "nesting", "repeat"],
)
def test_broken_json(tmp_path, text, message):
    (tmp_path / "analysis.json").write_text(text)
    done = decodelab("run", tmp_path / "analysis.json", "--out", tmp_path / "out")
    assert done.exit_code == 2
    assert message in done.stderr
