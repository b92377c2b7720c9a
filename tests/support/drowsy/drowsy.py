"""An extension for slow jobs. They take equally long on any computer, and leave its cores to other tests."""

import time
from typing import Literal

from decodelab.decoding.models.naive_bayes import NaiveBayes
from decodelab.decoding.paths.base import SolverPath

SECONDS_PER_REGION = 0.008


class Sleeping(SolverPath):
    name = "sleep"

    def __init__(self, path):
        self._path = path

    def decide(self, block):
        time.sleep(len(block) * SECONDS_PER_REGION)
        return self._path.decide(block)

    def seconds_per_region(self):
        return SECONDS_PER_REGION


class Drowsy(NaiveBayes, frozen=True, title="Drowsy naive Bayes"):
    kind: Literal["drowsy"]

    def fast_path(self, task):
        return Sleeping(super().fast_path(task))
