"""RDMs that were computed elsewhere. Each becomes a run, and each of its rows a sample."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from decodelab.findings import InputError, make_input_error
from decodelab.geometry.grid import make_feature_grid
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import parse_subject
from decodelab.io.grouping import find_common_affixes
from decodelab.io.images.volumes import ArrayVolumes
from decodelab.io.listing import Listing, Sample, SubjectListings
from decodelab.io.options import ImportOptions
from decodelab.io.rdm_files import NamedRdm, find_rdms
from decodelab.phrases import format_quoted_list

_REPETITION = re.compile(r"[|_\W]*(?<![a-z])(session|sess|ses|run)[-_: ]*\d+", re.IGNORECASE)


def list_rdms(file_index: FileIndex, _options: ImportOptions) -> SubjectListings:
    """List RDMs by subject. Those whose names differ only in a session or run belong to one subject."""
    paths = [path for path in file_index.files if path in file_index.tables or path.suffix.lower() == ".mat"]
    paths = [path for path in paths if file_index.is_selected(path) and not file_index.images]
    rdms_by_words = defaultdict(list)
    # Model RDMs are often stored beside those of the brain.
    for path in [path for path in paths if "model" not in file_index.get_relative_path(path).lower()] or paths:
        for rdm in _find_file_rdms(path):
            stem = Path(file_index.get_relative_path(path)).with_suffix("").as_posix()
            words = re.split(r"[|/]", _REPETITION.sub("", f"{stem}/{rdm.name}" if rdm.name != path.stem else stem))
            rdms_by_words[tuple(word.strip() for word in words)].append((path, rdm))
    n_prefix, n_suffix = map(len, find_common_affixes(list(rdms_by_words)))
    names = {words: " ".join(words[n_prefix : len(words) - n_suffix]) for words in rdms_by_words}
    subject_ids = {words: parse_subject("/".join(words)) or name for words, name in names.items()}
    names = subject_ids if len(set(subject_ids.values())) == len(subject_ids) else names
    return {names[words]: partial(_list_subject, rdms) for words, rdms in rdms_by_words.items()}


def _find_file_rdms(path: Path) -> list[NamedRdm]:
    """Return no RDMs for an unreadable file, which another reader reports."""
    try:
        return find_rdms(path)
    except InputError as error:
        if error.findings[0].code == "bad_rdm":
            raise
        return []


def _list_subject(rdms: list[tuple[Path, NamedRdm]]) -> Listing:
    conditions, samples = rdms[0][1].conditions, []
    for run, (path, rdm) in enumerate(rdms, 1):
        if unshared := sorted(set(conditions) ^ set(rdm.conditions)):
            message = f"Of the RDMs “{rdms[0][1].name}” and “{rdm.name}”, only one has {format_quoted_list(unshared)}."
            raise make_input_error("bad_rdm", message, "Give a subject's RDMs the same conditions.")
        if (missing := np.argwhere(np.isnan(rdm.distances))).size:
            message = (
                f"The RDM “{rdm.name}” has no distance between "
                f"{format_quoted_list(rdm.conditions[index] for index in missing[0])}."
            )
            raise make_input_error("bad_rdm", message, "Fill it in, or remove one of the two conditions.")
        order = [rdm.conditions.index(name) for name in conditions]
        read = partial(np.take, rdm.distances[order], order, axis=1)
        image = ArrayVolumes(path, make_feature_grid(len(order)), len(order), read)
        samples += [Sample(image, row, {"condition": name, "run": run}) for row, name in enumerate(conditions)]
    return Listing("RDMs", samples, [], keeps_zeros=True, options=("containing",), residuals=list, holds="distances")
