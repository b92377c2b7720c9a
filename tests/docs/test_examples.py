"""Each fenced block of the README and the manual is run, unless `NOT_RUN` says why it cannot be.

A page's blocks are run in their order, in a folder with the data that they name.
"""

import json
import os
import re
import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest

import decodelab
from decodelab.geometry.space import Warp
from tests.support.client import PASSWORD
from tests.support.data import GRID, MASK, SIGNAL, write_image, write_participants, write_rois, write_study
from tests.support.formats import write_series
from tests.support.manual import PAGES, ROOT, blocks_of
from tests.support.server import DECODELAB, Server

# By page and first words.
NOT_RUN = {
    ("README.md", "make run"): "These commands start the tests themselves, and a server that waits for Ctrl+C",
    ("deployment.md", "docker compose build"): "It needs a Docker engine; test_deployment.py runs what it starts",
    ("deployment.md", "docker compose run"): "It needs a Docker engine; administration.md's backup is the same",
    ("deployment.md", "UV_PROJECT_ENVIRONMENT"): "A whole installation takes long, and test_packaging.py makes one",
    ("deployment.md", "[Unit]"): "It needs systemd",
    ("deployment.md", "server {"): "It needs nginx and a certificate",
}
PAGES_WITH_A_TEST = set()


def examples_of(page, *languages):
    excused = tuple(start for own, start in NOT_RUN if own == page)
    blocks = [block for block in blocks_of(page) if not block.code.startswith(excused)]
    assert {block.language for block in blocks} == set(languages), "The test runs other languages than the page has"
    return blocks


def runs_the_examples_of(*pages):
    PAGES_WITH_A_TEST.update(pages)
    return pytest.mark.parametrize("page", pages)


def test_every_block_is_run_or_excused():
    for page in PAGES.keys() - PAGES_WITH_A_TEST:
        excused = tuple(start for own, start in NOT_RUN if own == page)
        assert [(page, block.code) for block in blocks_of(page) if not block.code.startswith(excused)] == []
    for page, start in NOT_RUN:
        assert sum(block.code.startswith(start) for block in blocks_of(page)) == 1, (page, start)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    write_study(folder / "sub-01/glm", ["face", "house"])
    write_study(folder / "in-contexts", ["face seen", "house seen", "face imagined", "house imagined"], n_runs=3)
    write_series(folder / "bids")
    write_rois(folder / "atlas.nii")
    for name in ("anat", "maps"):
        (folder / name).mkdir()
    positions = np.moveaxis(GRID.to_mm(np.moveaxis(np.indices(GRID.shape), 0, -1)), -1, 0)
    for number in (numbers := range(1, 9)):
        subject, random = f"sub-{number:02}", np.random.default_rng(number)
        write_study(folder / "study" / subject, ["face", "house"], n_runs=4, seed=number)
        Warp(GRID, positions.astype(np.float32)).to_image().to_filename(folder / f"anat/y_{subject}.nii")
        write_image(folder / f"maps/{subject}.nii", MASK * random.normal(55, 5, GRID.shape))
    write_participants(folder / "study/participants.tsv", numbers)
    return folder


@pytest.fixture
def folder(data, tmp_path, monkeypatch):
    """The reader's working directory."""
    monkeypatch.chdir(shutil.copytree(data, tmp_path / "reader"))
    return tmp_path / "reader"


def run_files(blocks, run, folder):
    for number, block in enumerate(block for block in blocks if block.language == "json"):
        (folder / "example.json").write_text(block.code)
        yield run(folder / "example.json", folder / f"result-{number}")


def run_shell(blocks, folder, *, before="", typed="", **variables):
    """Saves the files that the page gives, and runs its commands as one script. What they print is returned."""
    script = "\n".join([before, *(block.code for block in blocks if block.language == "sh")])
    for block in blocks:
        if block.language == "json":
            assert block.saved_as in script
            (folder / block.saved_as).write_text(block.code)
    # The administrator's folders, and any data folder, become the test's own.
    script = re.sub(r"(?<=[ =])/(srv|backups)/", rf"{folder}/\1/", script.replace("/opt/decodelab/bin/", ""))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DECODELAB_")}
    environment |= {
        "PATH": f"{DECODELAB.parent}{os.pathsep}{os.environ['PATH']}",
        "DECODELAB_DATA_DIR": folder / "data",
    }
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=folder,
        env=environment | variables,
        input=typed,
        capture_output=True,
        text=True,
        timeout=120,
        start_new_session=True,  # or a password would be asked for at the terminal
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@runs_the_examples_of("analysis-file.md", "checks.md", "regions.md", "statistics.md", "time-series.md")
def test_analyses_of_faces_and_houses(page, folder):
    for summary in run_files(examples_of(page, "json"), decodelab.run, folder):
        assert summary.measures[0].maximum > 75


@runs_the_examples_of("designs.md", "methods.md", "similarity.md")
def test_analyses_of_seen_and_imagined_ones(page, folder):
    shutil.rmtree(folder / "sub-01/glm")
    (folder / "in-contexts").rename(folder / "sub-01/glm")
    for summary in run_files(examples_of(page, "json"), decodelab.run, folder):
        assert f"{summary.measures[0].name}.nii.gz" in summary.files


@runs_the_examples_of("data.md")
def test_a_selection_and_corrections_of_the_manifest(page, folder):
    events = folder / "bids/sub-01/func/sub-01_task-see_run-3_events.tsv"
    events.rename(folder / "bids/sub-01/last_block.tsv")
    list(run_files(examples_of(page, "json"), decodelab.run, folder))
    manifest = json.loads((folder / "result-0/provenance.json").read_bytes())["manifest"]
    corrected = [(entry["role"], entry.get("runs")) for entry in manifest if entry.get("is_corrected")]
    assert corrected == [("events", [3]), *[("unused", None)] * 4]


@runs_the_examples_of("tables.md")
def test_sample_table_edits_and_join(page, folder):
    blocks = examples_of(page, "json", "csv")
    sample_table, joined_table = (block.code for block in blocks if block.language == "csv")
    (folder / "blocks.csv").write_text(joined_table)
    edited, _ = run_files(blocks, decodelab.run, folder)
    assert "Fell asleep" in " ".join(edited.exclusions)
    assert sorted(pd.read_csv(folder / "result-1/predictions.tsv", sep="\t")["sample"]) == list(range(10))

    for number, name in enumerate(re.findall(r"\S+\.nii", sample_table), 1):
        (folder / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        write_image(folder / "images" / name, number * (MASK + SIGNAL.astype(int)))
    (folder / "images/samples.csv").write_text(sample_table)
    assert decodelab.read_dataset(folder / "images").runs == [1, 2]


@runs_the_examples_of("studies.md")
def test_studies(page, folder):
    summaries = run_files(examples_of(page, "json"), decodelab.run, folder)
    assert [summary.kind for summary in summaries] == ["study", "analysis", "study"]


@runs_the_examples_of("group-tests.md")
def test_group_tests(page, folder):
    decodelab.run(json.loads(next(blocks_of("studies.md")).code), "face-house")
    summaries = run_files(examples_of(page, "json"), decodelab.run_group, folder)
    assert [summary.measures[0].name for summary in summaries] == ["accuracy", "difference", "score"]


@runs_the_examples_of("python.md")
def test_python(page, folder, capsys):
    exec("\n".join(block.code for block in examples_of(page, "python")), {})
    with_scores = {path.parent.name for path in folder.glob("*/scores.tsv")}
    assert with_scores == {"rois", "rois-group", "svm", "lda", "over-time"}
    assert {"report.html", "face-house.png"} <= {path.name for path in folder.rglob("*")}
    assert capsys.readouterr().out.splitlines()[-1].startswith("unknown_condition")


@runs_the_examples_of("command-line.md")
def test_the_command_line(page, folder):
    assert "Subject sub-01" in run_shell(examples_of(page, "json", "sh"), folder)
    assert "Methods" in (folder / "results/group/report.html").read_text(encoding="utf-8")
    assert (folder / "group-map.png").read_bytes().startswith(b"\x89PNG")


@runs_the_examples_of("extending.md")
def test_the_extension(page, folder):
    blocks = examples_of(page, "python", "toml", "json", "sh")
    example = shutil.copytree(ROOT / "examples/extension", folder / "examples/extension")
    sources = {"python": "decodelab_example.py", "toml": "pyproject.toml"}
    for block in blocks:
        assert block.language not in sources or block.code in (example / sources[block.language]).read_text()
    # The environment of the other tests stays as it is.
    pip = 'pip() { "${UV:-uv}" pip "$@" --target "$PYTHONPATH"; }'
    run_shell(blocks, folder, before=pip, PYTHONPATH=folder / "site")
    assert pd.read_csv(folder / "forest/scores.tsv", sep="\t", index_col="measure")["value"]["worst_class"] > 50


@runs_the_examples_of("deployment.md")
def test_the_first_steps_of_an_installation(page, folder):
    printed = run_shell(examples_of(page, "sh"), folder, typed=f"{PASSWORD}\n" * 2)
    assert ("username can now log in" in printed, (folder / "srv/decodelab/decodelab.db").exists()) == (True, True)
    needed = set(re.findall(r"\$\{(\w+):\?", (ROOT / "docker-compose.yml").read_text()))
    assert needed < set(re.findall(r"^(\w+)=\S+$", (folder / ".env").read_text(), re.MULTILINE))
    assert (folder / ".env").stat().st_mode & 0o077 == 0


@pytest.fixture(scope="module")
def lab_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("lab"), workers=1, accounts=True) as server:
        yield server


@runs_the_examples_of("http.md")
def test_from_upload_to_download(page, folder, lab_server):
    shutil.make_archive(folder / "glm", "zip", folder / "sub-01/glm")
    token = lab_server.post("/account/tokens", {"name": "The manual"})["token"]
    printed = run_shell(examples_of(page, "sh"), folder, SERVER=lab_server.origin, TOKEN=token)
    assert '"state": "done"' in printed
    with zipfile.ZipFile(folder / "result.zip") as result:
        [scores] = (result.read(name).decode() for name in result.namelist() if name.endswith("scores.tsv"))
    assert (scores in printed, "\taccuracy\t100" in scores) == (True, True)


@runs_the_examples_of("administration.md")
def test_backing_up_and_restoring(page, folder, lab_server):
    dataset = lab_server.upload(folder / "sub-01/glm")
    printed = run_shell(examples_of(page, "sh"), folder, DECODELAB_DATA_DIR=lab_server.data_dir)
    assert "All stored files are intact." in printed
    table = f"uploads/{dataset['id']}/uploaded/samples.tsv"
    assert (folder / "backups/tuesday" / table).samefile(folder / "backups/monday" / table)
    assert (folder / "srv/decodelab-restored" / table).exists()
