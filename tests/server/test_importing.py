"""Import again, added subjects, archives, linked directories, resumed uploads and failures of the server."""

import errno
import hashlib
import shutil
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import update

from decodelab.io.options import ChoiceNeededError
from decodelab.io.readers import DatasetReader
from decodelab_server.database import now
from decodelab_server.operations.checking import check
from decodelab_server.operations.tidying import tidy
from decodelab_server.storage import Storage
from decodelab_server.uploads.reimport import apply_changed_options
from decodelab_server.uploads.tables import Upload
from tests.server.test_dataset_edits import PARTICIPANTS, get_codes, get_column, get_detail, join, rename
from tests.support.client import files_of
from tests.support.data import write_image, write_spm, write_study, write_subjects
from tests.support.formats import pattern, write_series


@pytest.fixture
def server(local_server):
    return local_server


def get_names(server, dataset):
    return [subject["name"] for subject in get_detail(server, dataset)["subjects"]]


def confirm(server, upload, options):
    return server.until_imported(server.post(f"/uploads/{upload['id']}/import", options))


def import_again(server, dataset, options, subject=0):
    upload = server.until_imported(server.post(f"{server.subject(dataset, subject)}/import-again"))
    assert upload["state"] == "choosing"
    upload = confirm(server, upload, options)
    assert upload["state"] == "done", upload["findings"]
    return upload


def import_from_server(server, path):
    return server.until_imported(server.post(f"{server.project}/server-folder", {"path": path}))


def test_import_again_keeps_added_subjects_and_all_changes_but_no_deleted_subject(server, tmp_path):
    dataset = server.upload(write_subjects(tmp_path / "study", [1, 2, 4], n_runs=2))
    later = write_study(tmp_path / "sub-03", n_runs=2, seed=3)
    shutil.make_archive(tmp_path / "sub-03", "zip", later)
    server.upload(tmp_path / "sub-03.zip", dataset["id"])
    server.delete(server.subject(dataset, 3))
    server.delete(f"{server.project}/trash")
    server.delete(server.subject(dataset, 1))
    join(server, dataset, PARTICIPANTS)
    rename(server, dataset, "A", "face")
    server.put(f"{server.subject(dataset)}/edits", {"excluded": {"1": "Moved"}})
    server.patch(server.subject(dataset), name="first")
    server.put(f"/datasets/{dataset['id']}/space", {"template": "MNI152", "is_in_template": True})

    copy = import_again(server, dataset, {})
    server.delete(f"/datasets/{dataset['id']}")
    server.delete(f"{server.project}/trash")
    for result in (copy, import_again(server, copy, {}, subject=1)):
        detail = get_detail(server, result)
        assert (get_names(server, result), detail["template"]) == (["first", "sub-03"], "MNI152")
        assert (detail["conditions"], get_codes(detail)) == (["face", "B"], ["subjects_omitted"])
        assert [subject["participant"]["age"] for subject in detail["subjects"]] == ["31", "57"]
        assert [subject["n_excluded"] for subject in detail["subjects"]] == [1, 0]
    with server.sessions() as session:
        assert list(check(session, Storage(server.config), by_size_only=False)) == []


def test_import_again_with_other_samples_transfers_whole_runs_and_names_other_edits(server, tmp_path):
    dataset = confirm(server, server.upload(write_series(tmp_path / "first", n_runs=2)), {})
    later = server.upload(write_series(tmp_path / "later", n_runs=2, seed=1, subject="sub-02"), dataset["id"])
    confirm(server, later, {})
    join(server, dataset, PARTICIPANTS)
    server.put(f"{server.subject(dataset)}/edits", {"excluded": {"0": "Moved", "2": "Asleep", "3": "Asleep"}})

    trials = import_again(server, dataset, {"estimation": {"method": "glm_trial"}})
    detail = get_detail(server, trials)
    assert [(subject["n_samples"], subject["n_excluded"]) for subject in detail["subjects"]] == [(16, 8), (16, 0)]
    assert (get_codes(detail), "1 exclusion" in detail["findings"][0]["message"]) == (["edits_dropped"], True)
    assert get_column(server, trials, "age", 1) == ["24"] * 16


def test_an_added_upload_keeps_its_own_timing_and_file_corrections():
    added = {"estimation": {"tr_seconds": 1.5, "noise": "ar1"}, "files": {"b.nii": {"role": "unused"}}}
    before = {"estimation": {"tr_seconds": 2}}
    after = {"estimation": {"tr_seconds": 2, "method": "volume"}, "files": {"a.nii": {"role": "unused"}}}
    options = apply_changed_options(added, before, after)
    assert (options.estimation.tr_seconds, options.estimation.method, list(options.files)) == (1.5, "volume", ["b.nii"])


def test_added_subjects_do_not_inherit_file_corrections(server, tmp_path):
    directory = write_study(tmp_path / "sub-01", n_runs=2)
    dataset = import_again(server, server.upload(directory), {"files": {"mask.nii": {"role": "mask"}}})
    later = server.upload(write_study(tmp_path / "sub-02", n_runs=2, seed=2), dataset["id"])
    assert (later["state"], later["options"], get_codes(get_detail(server, dataset))) == ("done", {}, [])


def test_a_renamed_subject_is_not_added_twice_but_its_old_name_is_free(server, tmp_path):
    dataset = server.upload(directory := write_subjects(tmp_path / "study", [1, 2], n_runs=2))
    server.patch(server.subject(dataset), name="patient-1")
    assert get_codes(server.upload(directory, dataset["id"])) == ["subject_exists"]
    write_study(tmp_path / "other/sub-01", n_runs=2, seed=7)
    server.upload(tmp_path / "other", dataset["id"])
    assert get_names(server, dataset) == ["patient-1", "sub-01", "sub-02"]


def test_data_of_another_kind_are_not_added(server, tmp_path):
    patterns = server.upload(write_study(tmp_path / "sub-01", n_runs=2))
    rows = [f"{'AB'[row % 2]},{row // 2},{row},{row**2},1" for row in range(4)]
    (tmp_path / "sub-02.csv").write_text("\n".join(["condition,run,v1,v2,v3", *rows]))
    refused = server.upload(tmp_path / "sub-02.csv", patterns["id"])
    assert (refused["state"], get_codes(refused), get_names(server, patterns)) == ("failed", ["other_kind"], ["sub-01"])

    (tmp_path / "maps").mkdir()
    for number in (1, 2):
        write_image(tmp_path / f"maps/sub-0{number}_accuracy.nii", pattern(number))
    maps = confirm(server, server.upload(tmp_path / "maps"), {"maps": True})
    first_level = write_spm(tmp_path / "sub-03", [["a*bf(1)", "b*bf(1)"]] * 2)
    assert get_codes(server.upload(first_level, maps["id"])) == ["other_kind"]


def test_zip_files_beside_a_participant_table_become_subjects(server, tmp_path):
    for number in (1, 2):
        directory = write_study(tmp_path / str(number), n_runs=2, seed=number)
        shutil.make_archive(tmp_path / f"study/sub-0{number}", "zip", directory)
    (tmp_path / "study/participants.tsv").write_text(PARTICIPANTS.replace(",", "\t"))
    subjects = get_detail(server, server.upload(tmp_path / "study"))["subjects"]
    assert {subject["name"]: subject["participant"]["age"] for subject in subjects} == {"sub-01": "31", "sub-02": "24"}


def test_linked_directories_are_followed_within_the_import_root_and_others_are_named(server, import_root, tmp_path):
    laboratory = import_root / uuid4().hex
    study = write_subjects(laboratory / "study", [1], n_runs=2)
    links = {
        "sub-02": write_study(laboratory / "store/x7", n_runs=2, seed=2),
        "sub-03": write_study(tmp_path / "private", n_runs=2, seed=3),
        "latest": study / "sub-01",
        "parent": laboratory,
        "sub-02/cycle": laboratory / "store",
        "sub-01/T1w.nii.gz": study / ".git/annex/absent",
        "loop": study / "loop",
    }
    for name, target in links.items():
        (study / name).symlink_to(target)
    dataset = import_from_server(server, f"{laboratory.name}/study")
    assert get_names(server, dataset) == ["sub-01", "sub-02"]
    named = {finding["severity"]: finding["message"].rpartition(": ")[2] for finding in dataset["findings"]}
    assert named == {"warning": "sub-03.", "note": "latest, parent and sub-02/cycle."}

    server.delete(server.subject(dataset))
    write_study(study / "sub-04", n_runs=2, seed=4)
    assert get_names(server, import_again(server, dataset, {})) == ["sub-02", "sub-04"]

    waiting = server.until_imported(server.post(f"{server.subject(dataset)}/import-again"))
    (study / "sub-04/mask.nii").unlink()
    (study / "sub-04/mask.nii").symlink_to(tmp_path / "private")
    assert server.http.post(f"/uploads/{waiting['id']}/preview", json={}).status_code == 404


def test_received_bytes_can_be_verified_and_replaced(server):
    upload = server.declare("interrupted", {"a.nii": b"12345678"})
    server.send(upload, 0, b"1234")

    def matches(content):
        checksum = {"offset": 0, "length": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        return server.post(f"/uploads/{upload['id']}/files/0/verify", checksum)["matches"]

    assert [matches(content) for content in (b"1234", b"12x4", b"12345")] == [True, False, False]
    server.send(upload, 0, b"12x4")
    assert matches(b"12x4")


def exhaust_memory(*_, **__):
    raise MemoryError


def fail_to_read(*_, **__):
    raise OSError(errno.EIO, "Input/output error")


@pytest.mark.parametrize(
    ("target", "failure", "code"),
    [
        ("zipfile.ZipExtFile.read", exhaust_memory, "out_of_memory"),
        ("zipfile.ZipExtFile.read", fail_to_read, "internal"),
        ("nibabel.load", exhaust_memory, "out_of_memory"),
        ("decodelab_server.uploads.recording.put_in_place", fail_to_read, "internal"),
    ],
)
def test_a_failure_of_the_server_keeps_the_upload_for_a_retry(server, study, tmp_path, target, failure, code):
    shutil.make_archive(tmp_path / "study", "zip", study)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(target, failure)
        upload = server.upload(tmp_path / "study.zip")
    assert (upload["state"], upload["is_server_fault"], get_codes(upload)) == ("choosing", True, [code])

    with server.sessions() as session:
        session.execute(update(Upload).filter_by(is_server_fault=True).values(changed_at=now() - timedelta(days=99)))
        tidy(server.config.model_copy(update={"broker_url": "unused"}), session)
    retried = server.until_imported(server.post(f"/uploads/{upload['id']}/retry"))
    assert (retried["state"], retried["is_server_fault"], retried["findings"]) == ("done", False, [])
    assert server.http.post(f"/uploads/{upload['id']}/retry").status_code == 409


def test_a_question_about_a_later_subject_stops_the_whole_import(server, tmp_path, monkeypatch):
    read = DatasetReader.read

    def ask_about_second_subject(reader, name):
        if name == "sub-02":
            raise ChoiceNeededError("unclear_runs", "Two models of one run.", "Choose one.", {"containing": None})
        return read(reader, name)

    monkeypatch.setattr(DatasetReader, "read", ask_about_second_subject)
    upload = server.upload(write_subjects(tmp_path / "study", [1, 2], n_runs=2))
    assert (upload["state"], upload["findings"][0]["message"]) == ("choosing", "sub-02: Two models of one run.")


def test_a_refusal_that_options_may_resolve_keeps_the_files(server, tmp_path):
    directory = write_study(tmp_path / "study", n_runs=2)
    (directory / "samples.tsv").write_text("condition\trun\nA\t1\nB\t1\n")
    upload = server.upload(directory)
    assert (upload["state"], upload["is_server_fault"]) == ("choosing", False)
    assert files_of(server.data_dir / "uploads" / upload["id"] / "uploaded") == files_of(directory)
