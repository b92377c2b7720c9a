"""The Decoding Toolbox's defaults, as settings that stand wherever an analysis gives none."""

from typing import Any

from decodelab.settings import Predicts


def _tdt(scaling: dict[str, str]) -> dict[Predicts, dict[str, Any]]:
    shared = {"design": {"balance": "none"}, "scaling": scaling}
    return {
        "classes": shared | {"model": {"kind": "svm"}, "measures": ["accuracy_minus_chance"]},
        "values": shared | {"model": {"kind": "nu_svr"}, "measures": ["fisher_z"]},
    }


PRESETS = {
    "tdt_2015": _tdt({"method": "none"}),
    "tdt_3999": _tdt({"method": "minmax_global", "fit": "all"}),
}
PRESET_LABELS = {"tdt_2015": "TDT as in its 2015 paper", "tdt_3999": "TDT 3.999"}


def with_preset(given: dict[str, Any], preset: dict[str, Any]) -> dict[str, Any]:
    """A scaling that is given replaces the preset's as a whole, so that it is never fitted on test samples unasked."""
    merged = preset | given
    for group in ("design", "model"):
        if isinstance(merged[group], dict):
            merged[group] = preset[group] | merged[group]
    return merged
