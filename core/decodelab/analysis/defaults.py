"""The defaults that depend on an analysis's other settings."""

from typing import Any

from decodelab.analysis.presets import PRESETS, with_preset
from decodelab.settings import Predicts

UNSCALED = {"method": "none"}
_DEFAULT_KINDS: dict[Predicts, str] = {"classes": "svm", "values": "svr"}


def with_defaults(given: dict[str, Any]) -> dict[str, Any]:
    """Of settings that have not been validated yet."""
    if given.get("subjects") == "together" and isinstance(design := given.get("design", {}), dict):
        given = given | {"design": _between_subjects(given) | design}
    if given.get("similarity") is not None or given.get("manova") is not None:
        return _without_model(given)
    predicts: Predicts = "values" if given.get("target") else "classes"
    if isinstance(preset := given.get("preset"), str) and preset in PRESETS:
        given = with_preset(given, PRESETS[preset][predicts])
    model = given.get("model", {})
    return given | {"model": {"kind": _DEFAULT_KINDS[predicts]} | model} if isinstance(model, dict) else given


def _between_subjects(given: dict[str, Any]) -> dict[str, Any]:
    """Leaving out one subject of a group would move the model away from that group."""
    design = given.get("design", {})
    folds = design.get("folds", "stratified" if given.get("class_column") else "leave_one_run_out")
    return {} if design.get("table") or folds in ("none", "blocks") else {"group": "subject", "folds": folds}


def _without_model(given: dict[str, Any]) -> dict[str, Any]:
    """Scaling would distort distances, so there is none unless it is asked for. Uploaded RDMs have no folds."""
    similarity, scaling, design = given.get("similarity"), given.get("scaling", {}), given.get("design", {})
    if similarity is None:
        return {name: value for name, value in given.items() if (name, value) != ("scaling", UNSCALED)}
    if isinstance(scaling, dict):
        given = given | {"scaling": UNSCALED | scaling}
    if isinstance(similarity, dict) and similarity.get("distance") == "given" and isinstance(design, dict):
        given = {"regions": {"kind": "wholebrain"}} | given | {"design": {"folds": "none"} | design}
    return given
