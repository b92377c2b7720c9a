"""Extraction of zip archives: a single one, several in a directory, or several inside another."""

import errno
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from zipfile import ZipFile, ZipInfo

from decodelab.findings import InputError, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import normalize_label, parse_subject
from decodelab.limits import MAX_FILES, MAX_TOTAL_BYTES

type SizeCheck = Callable[[int], None]
type Entries = dict[PurePosixPath, ZipInfo]

_MATRIX_SUFFIXES = (".mat", ".h5", ".hdf5", ".npy", ".npz", ".glm")
_AUXILIARY_IMAGE = re.compile(r"mask|atlas|roi", re.IGNORECASE)
# Cloud drives split a large download into name-001.zip, name-002.zip and so on.
_PART_SUFFIX = re.compile(r"(-\d{3}|[-_. ]?part[-_ ]?\d+)$", re.IGNORECASE)
_UTF8_FLAG = 0x800
# Raised for an archive's own offsets or entry names. Any other errno is a failure of the system.
_CONTENT_ERRNOS = (None, errno.EINVAL, errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.EILSEQ)


@dataclass
class _SizeBudget:
    """The limits apply to all archives of an import together."""

    check_size: SizeCheck | None
    file_count: int = 0
    byte_count: int = 0

    def reserve(self, archive: Path, entries: Entries) -> None:
        byte_count = sum(entry.file_size for entry in entries.values())
        self.file_count += len(entries)
        self.byte_count += byte_count
        if self.file_count > MAX_FILES or self.byte_count > MAX_TOTAL_BYTES:
            raise make_input_error(
                "too_large",
                f"With {archive.name}, the data unpack to more than {MAX_FILES:,} files or {MAX_TOTAL_BYTES >> 30} GB.",
                "Zip only the first-level directories, or fewer of them.",
            )
        if self.check_size:
            self.check_size(byte_count)


def unpack_source(path: Path, output_directory: Path, check_size: SizeCheck | None = None) -> bool:
    """Extract the zip archives that hold the data at `path`.

    Parameters
    ----------
    path
        A zip archive, a directory or any other file. It is not modified.
    output_directory
        An empty directory. It receives the extracted files, and links to the other files of a directory. Each of
        several archives gets a subdirectory with its name, which may be what identifies its subject.
    check_size
        Called with each archive's extracted size in bytes before it is written. It may raise.

    Returns
    -------
    bool
        False if there is nothing to extract, in which case `path` is to be read directly.
    """
    root = path if path.is_dir() else path.parent
    files = FileIndex(path).all_files if path.is_dir() else [path]
    if not (archives := _select_archives(files, root)):
        return False
    budget = _SizeBudget(check_size)
    for file in set(files).difference(archives):
        _link_file(file, output_directory / file.relative_to(root))
    _extract_archives(archives, root, output_directory, budget, is_only_file=len(files) == 1)

    # One level of nesting: a zip archive of each subject's zip archive.
    nested = _select_archives(FileIndex(output_directory).files, output_directory)
    _extract_archives(nested, output_directory, output_directory, budget, is_only_file=False)
    for archive in nested:
        archive.unlink()
    return True


def _select_archives(files: list[Path], root: Path) -> list[Path]:
    """Beside extracted data, an archive is a backup or an attachment unless it is named after another subject."""

    def get_subject(file: Path) -> str:
        subject = parse_subject(file.relative_to(root).as_posix())
        return subject and normalize_label(subject)

    archives = {file: get_subject(file) for file in files if file.suffix.lower() == ".zip" and file.is_file()}
    if not archives:
        return []
    extracted_subjects = {get_subject(file) for file in files if _is_data_file(file) and file.exists()}
    if not extracted_subjects:
        return list(archives)
    if extracted_subjects == {""} and len(set(archives.values()) - {""}) < 2:
        return []
    return [archive for archive, subject in archives.items() if subject and subject not in extracted_subjects]


def _is_data_file(path: Path) -> bool:
    return path.suffix.lower() in _MATRIX_SUFFIXES or (
        FileIndex.is_image(path) and not _AUXILIARY_IMAGE.search(path.name)
    )


def _extract_archives(
    archives: list[Path], root: Path, output_directory: Path, budget: _SizeBudget, *, is_only_file: bool
) -> None:
    contents = {}
    for archive in archives:
        contents[archive] = _list_entries(archive)
        budget.reserve(archive, contents[archive])
    is_one_tree = _are_parts_of_one_tree(contents)
    for archive, entries in contents.items():
        parent = output_directory / archive.parent.relative_to(root)
        needs_no_subdirectory = (
            is_only_file
            or is_one_tree
            or (len(archives) == 1 and not parse_subject(archive.stem))
            or all(name.parts[:-1][:1] == (archive.stem,) for name in entries)
        )
        if needs_no_subdirectory and not any(os.path.lexists(parent / name) for name in entries):
            _write_entries(archive, entries, parent)
        else:
            _write_entries(archive, entries, _find_unused_path(parent, archive.stem, entries))


def _are_parts_of_one_tree(contents: dict[Path, Entries]) -> bool:
    names = [name for entries in contents.values() for name in entries]
    return (
        len(contents) > 1
        and len({archive.parent / _PART_SUFFIX.sub("", archive.stem) for archive in contents}) == 1
        and len({parse_subject(archive.stem) for archive in contents}) == 1
        and len({name.parts[0] for name in names}) == 1
        and len(set(names)) == len(names)
    )


def _find_unused_path(parent: Path, name: str, entries: Entries) -> Path:
    """An existing directory is used if no file in it would be replaced, as with sub-01.zip beside sub-01/events.tsv."""
    directory, number = parent / (name.strip(".") or "archive"), 1
    while directory.is_file() or any(os.path.lexists(directory / entry) for entry in entries):
        number += 1
        directory = parent / f"{name} ({number})"
    return directory


def _link_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_symlink():
        with suppress(OSError):  # another file system
            return target.hardlink_to(source)
    try:
        target.symlink_to(source.resolve())
    except OSError:  # Windows requires a privilege for symbolic links
        shutil.copyfile(source, target)


def _list_entries(path: Path) -> Entries:
    """Return the archive's files by sanitised relative path."""
    entries: Entries = {}
    with _translate_archive_errors(path), ZipFile(path) as archive:
        for entry in archive.infolist():
            name = _decode_name(entry).replace("\\", "/")  # Windows PowerShell 5 writes backslashes
            parts = [part for part in name.split("/") if part not in ("", ".", "..") and not part.endswith(":")]
            if name.endswith("/") or not parts or parts[0] == "__MACOSX":
                continue
            relative_path = PurePosixPath(*(part.replace(":", "_") if os.name == "nt" else part for part in parts))
            if entries.setdefault(relative_path, entry).CRC != entry.CRC:
                raise make_input_error(
                    "damaged_file",
                    f"{path.name} contains two different files with the path {relative_path}.",
                    "Create the zip file again, or use the directory itself.",
                )
    return entries


def _decode_name(entry: ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode("utf-8")
    return entry.filename


def _write_entries(path: Path, entries: Entries, output_directory: Path) -> None:
    with _translate_archive_errors(path), ZipFile(path) as archive:
        for name, entry in entries.items():
            (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
            # Exclusive creation: an existing path may be a link to one of the user's files.
            with archive.open(entry) as source, (output_directory / name).open("xb") as target:
                shutil.copyfileobj(source, target)


@contextmanager
def _translate_archive_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # zipfile and its decompressors raise many types for damaged input
        if isinstance(error, OSError) and error.errno not in _CONTENT_ERRNOS:
            raise
        cause = "it is truncated, damaged or protected by a password"
        if isinstance(error, NotImplementedError):
            cause = "it is damaged or uses an unsupported compression method, such as Deflate64"
        raise make_input_error(
            "damaged_file", f"{path.name} cannot be unpacked: {cause}.", "Extract it yourself, and use the directory."
        ) from error
