import io
import zipfile

import numpy as np
import pytest

from decodelab import InputError
from decodelab.io import archive
from decodelab.io.archive import unpack_source


def build_zip(entries, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as output:
        for name, content in entries.items():
            output.writestr(name, content)
    return buffer.getvalue()


def read_tree(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def unpack(directory, files):
    """A dictionary as a file's content is a zip archive. Return the unpacked text files, or None."""
    for name, content in files.items():
        (path := directory / "input" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(build_zip(content) if isinstance(content, dict) else content.encode())
    before = read_tree(directory / "input")
    (directory / "output").mkdir()
    is_unpacked = unpack_source(directory / "input", directory / "output")
    assert read_tree(directory / "input") == before
    return {name: text.decode() for name, text in read_tree(directory / "output").items()} if is_unpacked else None


LAYOUTS = {
    "backslashes are separators": (
        {"a.zip": {"glm\\": "", "glm\\run1\\b.nii": "1"}},
        {"glm/run1/b.nii": "1"},
    ),
    "entries stay inside": (
        {"a.zip": {"..\\..\\b.nii": "1", "/c.nii": "2", "C:\\d.nii": "3"}},
        {"b.nii": "1", "c.nii": "2", "d.nii": "3"},
    ),
    "equal inner paths are kept apart": (
        {"anna.zip": {"glm/b.nii": "1"}, "bob.ZIP": {"glm/b.nii": "2"}},
        {"anna/glm/b.nii": "1", "bob/glm/b.nii": "2"},
    ),
    "a name is not doubled": (
        {"sub-1.zip": {"sub-1/b.nii": "1", "__MACOSX/._b.nii": ""}, "sub-2.zip": {"b.nii": "2"}, "ages.tsv": "3"},
        {"sub-1/b.nii": "1", "sub-2/b.nii": "2", "ages.tsv": "3"},
    ),
    "numbered subjects are no parts": (
        {"sub-001.zip": {"glm/a.nii": "1"}, "sub-002.zip": {"glm/b.nii": "2"}},
        {"sub-001/glm/a.nii": "1", "sub-002/glm/b.nii": "2"},
    ),
    "parts of a download are merged": (
        {"glm-2026-001.zip": {"glm/SPM.mat": "1"}, "glm-2026-002.zip": {"glm/beta_0001.nii": "2"}},
        {"glm/SPM.mat": "1", "glm/beta_0001.nii": "2"},
    ),
    "images join their loose table and mask": (
        {"betas.zip": {"b.nii": "1"}, "samples.tsv": "2", "mask.nii": "3"},
        {"b.nii": "1", "samples.tsv": "2", "mask.nii": "3"},
    ),
    "a loose file is never overwritten": (
        {"betas.zip": {"samples.tsv": "1"}, "samples.tsv": "2"},
        {"betas/samples.tsv": "1", "samples.tsv": "2"},
    ),
    "a zipped subject joins extracted ones": (
        {"sub-1/b.nii": "1", "sub-2.zip": {"b.nii": "2"}},
        {"sub-1/b.nii": "1", "sub-2/b.nii": "2"},
    ),
    "archives inside an archive": (
        {"all.zip": {"sub-1.zip": build_zip({"b.nii": "1"}), "sub-2.zip": build_zip({"b.nii": "2"})}},
        {"sub-1/b.nii": "1", "sub-2/b.nii": "2"},
    ),
    "a subject's backup is ignored": ({"sub-01/b.nii": "1", "sub-1.zip": {"b.nii": "2"}}, None),
    "a damaged attachment is ignored": ({"SPM.mat": "1", "scripts.zip": "damaged"}, None),
}


@pytest.mark.parametrize(("files", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_layout(tmp_path, files, expected):
    assert unpack(tmp_path, files) == expected


def test_two_different_entries_with_one_path_are_refused(tmp_path):
    with pytest.raises(InputError, match="two different files"):
        unpack(tmp_path, {"a.zip": {"glm/b.nii": "1", "glm\\b.nii": "2"}})


def test_the_size_limit_applies_to_all_archives_together_before_any_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_TOTAL_BYTES", 150)
    with pytest.raises(InputError) as refusal:
        unpack(tmp_path, {name: {"b.nii": "x" * 100} for name in ("a.zip", "b.zip")})
    assert (refusal.value.findings[0].code, read_tree(tmp_path / "output")) == ("too_large", {})


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_mutated_archive_is_extracted_or_refused(tmp_path, compression):
    original = build_zip({"glm\\a.nii": "a" * 50, "glm/b/é.tsv": "b" * 50}, compression)
    rng, outcomes = np.random.default_rng(compression), set()
    for index in range(200):
        content = np.frombuffer(original, np.uint8).copy()
        content[rng.integers(len(content), size=2)] = rng.integers(256, size=2)
        (tmp_path / "a.zip").write_bytes(content.tobytes()[: None if index % 10 else rng.integers(len(content))])
        (output := tmp_path / str(index)).mkdir()
        try:
            outcomes.add(unpack_source(tmp_path / "a.zip", output))
        except InputError as error:
            outcomes.add(error.findings[0].code)
    assert outcomes == {True, "damaged_file"}
