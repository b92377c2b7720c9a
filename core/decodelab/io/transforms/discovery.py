"""Discovery of a subject's transforms in the imported directory, from names and headers only."""

from decodelab.io.discovery import FileIndex
from decodelab.io.listing import Listing
from decodelab.io.transforms.candidates import TransformDiscovery
from decodelab.io.transforms.feat import discover_feat_transforms
from decodelab.io.transforms.fmriprep import discover_bids_transforms


def discover_transforms(file_index: FileIndex, listing: Listing) -> TransformDiscovery:
    """Find the templates that a subject's data are in or have transforms to.

    Unusable or ambiguous files give findings. The only refusal is of runs that their transforms show to be misaligned.
    """
    first = listing.samples[0].image
    if first.grid.kind != "image":
        return TransformDiscovery()
    if first.path.parent.name == "stats" and listing.source == "FSL FEAT":
        # The other runs have been aligned to the first.
        return discover_feat_transforms(file_index, first.path.parent.parent, first.grid)
    images = list(dict.fromkeys(sample.image.path for sample in listing.samples))
    return discover_bids_transforms(file_index, images, first.grid)
