"""Each subject's own score, in the result of a study or of a group test."""

from pathlib import Path

import pandas as pd

from decodelab.results.files import SCORES_FILE, SUBJECT_MAPS_FILE, SUBJECTS_FILE
from decodelab.results.maps import Position, read_at
from decodelab.results.summary import Summary
from decodelab.results.tables import read_table


def scores_in_regions(folder: Path, summary: Summary, set_name: str, measure: str) -> pd.DataFrame:
    """`subject`, `region` as its label, `value`, and any `group` or `covariate`."""
    scores = read_table(folder / SCORES_FILE)
    own = scores[(scores["subject"] != "") & (scores["set"] == set_name) & (scores["measure"] == measure)]
    labels = dict(zip(summary.regions, summary.region_labels, strict=True))
    own = own.assign(region=own["region"].map(labels), value=own["value"].astype(float))
    return own.merge(read_table(folder / SUBJECTS_FILE), on="subject")


def scores_at_position(folder: Path, mm: Position) -> pd.DataFrame:
    """Likewise, of a group test of maps."""
    return read_table(folder / SUBJECTS_FILE).assign(region="", value=read_at(folder / SUBJECT_MAPS_FILE, mm))
