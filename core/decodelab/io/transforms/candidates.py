"""The result of looking for a subject's transforms in the imported directory."""

from dataclasses import dataclass, field
from pathlib import Path

from decodelab.findings import Finding
from decodelab.io.transforms.names import is_same_template

UNNAMED_TEMPLATE = "standard"
"""FEAT's name for a template that design.fsf does not identify. It matches any declared name."""


@dataclass(frozen=True)
class DiscoveredSpace:
    template: str
    files: list[Path]
    """The one nearest the template first, then any reference images. Empty if the data are in the template."""


@dataclass(frozen=True)
class TransformDiscovery:
    candidates: list[DiscoveredSpace] = field(default_factory=list)
    """One for each template that the directory has usable transforms to."""
    data_space: str | None = None
    """The BIDS label of the space that the data are known to be in."""
    is_native: bool = False
    """The data are known not to be in a template's space."""
    findings: list[Finding] = field(default_factory=list)

    def select(self, template: str | None = None) -> DiscoveredSpace | None:
        """Return the only candidate that matches `template`, or the only one at all if `template` is None."""
        matches = [candidate for candidate in self.candidates if candidate.template == template] or [
            candidate for candidate in self.candidates if is_same_template(candidate.template, template or "")
        ]
        return matches[0] if len(matches) == 1 else None


def make_unused_transform_finding(reason: str) -> Finding:
    return Finding(
        severity="note",
        code="transforms_not_used",
        message=f"Transforms were not taken from the directory. {reason}",
        remedy="For ROIs from a template or a group test of maps, attach transforms under Space (data.space).",
    )
