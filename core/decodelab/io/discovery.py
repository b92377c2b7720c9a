"""The index of a directory's files. Readers look names up here, so that a name inside a file cannot lead outside."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath

from natsort import natsorted

from decodelab.findings import make_input_error
from decodelab.io.entities import ParsedPath, normalize_label, parse_path
from decodelab.io.images import open_image
from decodelab.io.images.volumes import Volumes
from decodelab.io.options import ChoiceNeededError, FileCorrection, FileOptions
from decodelab.limits import MAX_FILES
from decodelab.names import fits
from decodelab.phrases import format_quoted_list

_IMAGE_SUFFIXES = (".nii", ".nii.gz", ".img", ".img.gz", ".head", ".mgz", ".mgh", ".vmp", ".msk", ".vtc")
_SURFACE_FILE = re.compile(r"\.(gii|mtc|smp|[dp](tseries|scalar|label|conn)\.nii)(\.gz)?$", re.IGNORECASE)
_MASK_NAMES = ("mask.nii", "mask.nii.gz", "mask.img")
_TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".xlsx")


@dataclass(frozen=True)
class FileIndex:
    """The files below `root`, each with its entities, after the user's selection and corrections."""

    root: Path
    options: FileOptions = field(default_factory=FileOptions)
    only: Path | None = None
    """The one image or model that was named in place of a directory."""
    sample_table: Path | None = None
    mask: Path | None = None
    """These two are set where the user named them."""
    open: Callable[[Path], Volumes] = field(default_factory=lambda: cache(open_image))
    """Cached, since several readers look at a header before one takes the image."""
    parent: FileIndex | None = None
    """The index of the whole import, if this is one of a subdirectory."""

    def get_subtree(self, root: Path) -> FileIndex:
        """Return the index of a subdirectory, in which every file is selected."""
        return self if root == self.root else replace(self, root=root, parent=self.parent or self)

    @cached_property
    def all_files(self) -> list[Path]:
        """Every file in natural order, with broken links, and without hidden files such as macOS's `._` copies."""
        if self.parent:
            return self.parent._files_below.get(self.root, [])
        return _list_files(self.root, is_recursive=not self.only)

    @cached_property
    def broken_links(self) -> set[Path]:
        """Links without a target, such as DataLad leaves for content that was not fetched."""
        return self.parent.broken_links if self.parent else {path for path in self.all_files if not path.exists()}

    @cached_property
    def files(self) -> list[Path]:
        """The files that a reader may use."""
        return [path for path in self.all_files if path not in self.broken_links and self.get_role(path) != "unused"]

    @cached_property
    def images(self) -> list[Path]:
        """The selected volume images."""
        return [path for path in self.files if self.is_image(path) and self.is_selected(path)]

    @cached_property
    def tables(self) -> list[Path]:
        """The tables that may describe samples. fMRIPrep's confounds never do, and would take long to parse."""
        return [path for path in self.files if self.is_table(path) and "desc-confounds" not in path.name]

    @staticmethod
    def is_image(path: Path) -> bool:
        """Return whether `path` is a volume image. Of a pair of files, only the .img or the .HEAD counts."""
        return path.name.lower().endswith(_IMAGE_SUFFIXES) and not FileIndex.is_surface(path)

    @staticmethod
    def is_surface(path: Path) -> bool:
        return bool(_SURFACE_FILE.search(path.name))

    @staticmethod
    def is_table(path: Path) -> bool:
        return path.suffix.lower() in _TABLE_SUFFIXES and not path.name.startswith("~$")

    def is_selected(self, path: Path) -> bool:
        """Return whether a data file passes `containing` and `entities`. Side files follow their data instead."""
        if self.parent:
            return True
        is_named = (self.options.containing or "").lower() in self.get_relative_path(path).lower()
        return self.only in (None, path) and is_named and not self.find_unselected_entity(path)

    def find_unselected_entity(self, path: Path, *, ignore_absent: bool = False) -> str | None:
        """Return the name of an entity whose value in `path` is not among those of the option `entities`."""
        for name, values in self.options.entities.items():
            value = self.parse(path).entities.get(name, "")
            if normalize_label(value) not in map(normalize_label, values) and (value or not ignore_absent):
                return name
        return None

    def parse(self, path: Path) -> ParsedPath:
        """Return what the path of a file or directory says about it, with the user's corrections applied."""
        if self.parent:
            return self.parent.parse(path)
        if path not in self._parsed:
            parsed = parse_path(self.get_relative_path(path))
            corrected = self.get_correction(path).entities
            self._parsed[path] = replace(
                parsed,
                entities={name: value for name, value in (parsed.entities | corrected).items() if value},
                conflicts={name: values for name, values in parsed.conflicts.items() if name not in corrected},
            )
        return self._parsed[path]

    def get_consistent_entities(self, path: Path) -> dict[str, str]:
        """Return the entities of `path`, or ask which is right if its directory contradicts its name."""
        parsed = self.parse(path)
        for name, values in parsed.conflicts.items():
            raise ChoiceNeededError(
                "contradictory_path",
                f"The path {self.get_relative_path(path)} names more than one {name}: {format_quoted_list(values)}.",
                f"Move or rename the file, or correct its {name} in the manifest (files).",
                {"files": None},
            )
        return parsed.entities

    def get_correction(self, path: Path) -> FileCorrection:
        """Return the user's correction of a file, or of the files in a model's directory. It may be empty."""
        if self.parent:
            return self.parent.get_correction(path)
        if not self.options.files or path in self.corrections:
            return self.corrections.get(path, _NO_CORRECTION)
        inside = (self.corrections[file] for file in self._files_below.get(path, []) if file in self.corrections)
        changes = (correction.model_dump(exclude={"role"}, exclude_none=True) for correction in inside)
        return FileCorrection(**{name: value for change in changes for name, value in change.items()})

    def get_role(self, path: Path) -> str | None:
        """Return the role that the user gave a file, if any."""
        return self.get_correction(path).role

    @cached_property
    def corrections(self) -> dict[Path, FileCorrection]:
        """By file. An exact path overrides a pattern, and a later pattern an earlier one."""
        corrections: dict[Path, FileCorrection] = {}
        path_by_name = {self.get_relative_path(path): path for path in self.all_files} if self.options.files else {}
        for pattern, correction in sorted(self.options.files.items(), key=lambda item: "*" not in item[0]):
            pattern = pattern.replace("\\", "/")
            names = [pattern] if pattern in path_by_name else [name for name in path_by_name if fits(name, pattern)]
            if not names:
                raise ChoiceNeededError(
                    "bad_correction",
                    f"The correction of “{pattern}” matches no file.",
                    "Remove it, or give the path from the data's directory, with * for any text (files).",
                    {"files": None},
                )
            changes = correction.model_dump(exclude_none=True)
            for path in map(path_by_name.__getitem__, names):
                corrections[path] = corrections.get(path, _NO_CORRECTION).model_copy(update=changes)
        return corrections

    def list_siblings(self, path: Path) -> list[Path]:
        return self._files_by_parent.get(path.parent, [])

    def find_mask(self, directory: Path) -> Path | None:
        """Return the image called `mask` in `directory`."""
        return self._masks_by_parent.get(directory)

    def match_path(self, written_path: str) -> list[Path]:
        """Return the files that match a path best. It may come from another computer, so only its end must match."""
        requested = _split_path(written_path)
        files_by_score = defaultdict(list)
        for path in self._files_by_name.get(requested[-1], []) if requested else []:
            parts = _split_path(self.get_relative_path(path))
            n_compared = min(len(parts), len(requested))
            if parts[-n_compared:] == requested[-n_compared:]:
                files_by_score[n_compared, parts == requested].append(path)
        return files_by_score[max(files_by_score)] if files_by_score else []

    def get_relative_path(self, path: Path) -> str:
        """Return a file's name in results: without the directories above the root, which may hold a person's name."""
        n_root_parts = len(self.root.parts)
        is_inside = path.parts[:n_root_parts] == self.root.parts and path.anchor == self.root.anchor
        return ("/".join(path.parts[n_root_parts:]) or ".") if is_inside else path.name

    @cached_property
    def _parsed(self) -> dict[Path, ParsedPath]:
        return {}

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in self.files:
            files[path.name.lower()].append(path)
        return files

    @cached_property
    def _files_by_parent(self) -> dict[Path, list[Path]]:
        files = defaultdict(list)
        for path in self.files:
            files[path.parent].append(path)
        return files

    @cached_property
    def _masks_by_parent(self) -> dict[Path, Path]:
        return {path.parent: path for path in reversed(self.files) if path.name.lower() in _MASK_NAMES}

    @cached_property
    def _files_below(self) -> dict[Path, list[Path]]:
        files = defaultdict(list)
        for path in self.all_files:
            for directory in path.parents[: len(path.parts) - len(self.root.parts)]:
                files[directory].append(path)
        return files


_NO_CORRECTION = FileCorrection()


def _list_files(root: Path, *, is_recursive: bool) -> list[Path]:
    """Follow links to directories, except those that would list files twice or in a cycle."""
    files: list[Path] = []
    real_root = root.resolve()
    real_ancestors = {str(root): [real_root]}
    for n_directories, (parent, directory_names, file_names) in enumerate(os.walk(root, followlinks=True)):
        ancestors, subdirectories = real_ancestors.pop(parent), []
        for name in directory_names if is_recursive else []:
            target = Path(parent, name).resolve()
            is_alias = Path(parent, name).is_symlink() and target.is_relative_to(real_root)
            is_cycle = any(ancestor.is_relative_to(target) for ancestor in ancestors)
            if not (name.startswith((".", "__MACOSX")) or is_alias or is_cycle):
                real_ancestors[os.path.join(parent, name)] = [*ancestors, target]  # noqa: PTH118 (as os.walk spells it)
                subdirectories.append(name)
        directory_names[:] = subdirectories
        files += [Path(parent, name) for name in file_names if not name.startswith(".")]
        if max(len(files), n_directories) > MAX_FILES:
            raise make_input_error(
                "too_large",
                f"The directory holds over {MAX_FILES:,} files.",
                "Leave out what is not needed, or add subjects in batches.",
            )
    return natsorted(sorted(files), key=str)


def _split_path(path: str) -> tuple[str, ...]:
    return PureWindowsPath(path.lower()).parts  # takes both kinds of slash
