"""What a package needs to add a model, a measure or a method of selection. See docs/extending.md."""

from decodelab.decoding.measures.base import Measure
from decodelab.decoding.models.base import Model
from decodelab.decoding.predictions import Predictions
from decodelab.decoding.steps.selection import Selection, Training
from decodelab.settings import setting

__all__ = ["Measure", "Model", "Predictions", "Selection", "Training", "setting"]
