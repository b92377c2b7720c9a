"""Registrations that SPM, ANTs, fMRIPrep and FSL have estimated.

`files` identifies each file, `chain` orders them by their spaces, and `composition` makes one `Warp` of them.
`discovery` finds them in an imported directory, and `settings` combines that with `data.space`.
"""

from decodelab.io.transforms.candidates import DiscoveredSpace, TransformDiscovery
from decodelab.io.transforms.composition import read_warp
from decodelab.io.transforms.discovery import discover_transforms
from decodelab.io.transforms.fields import read_field
from decodelab.io.transforms.settings import SpaceSettings, annotate_listing, resolve_space, select_template

__all__ = [
    "DiscoveredSpace",
    "SpaceSettings",
    "TransformDiscovery",
    "annotate_listing",
    "discover_transforms",
    "read_field",
    "read_warp",
    "resolve_space",
    "select_template",
]
