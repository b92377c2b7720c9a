"""From one subject's null scores to its p values."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from decodelab.analysis.plan import Plan
from decodelab.inference.corrections import adjusted, infer
from decodelab.inference.nulls import Stored
from decodelab.inference.settings import Permutation
from decodelab.regions.searchlight import Spheres
from decodelab.results.nulls import read_null
from decodelab.results.outputs import Outputs, key, p_key
from decodelab.results.significance import Voxels, write_test
from decodelab.results.summary import Tested
from decodelab.results.tables import write_table

type Tests = dict[str, Tested]
"""By the key of the measure's outputs."""

_OF_ONE = " It is about these data, and not about people in general."
_SHOWS = {
    "distances": "Where significant, the patterns differ between the conditions more than noise would make them.",
    "effects": "Where significant, the effect is consistent over runs.",
    "model_fit": "Where significant, the model fits better than it does with its rows mixed up. "
    "Another model may fit better still.",
    "interpretation": "Where significant, the patterns hold information about the labels, "
    "or about anything that goes with them.",
    "prediction": "Where significant, the model predicts held-out samples better than chance, whatever it uses.",
}


def write_tests(plan: Plan, outputs: Outputs, folder: Path) -> Tests:
    test, regions, tests = plan.analysis.test, plan.regions, {}
    voxels = Voxels(plan.dataset.grid, regions.centres) if isinstance(regions, Spheres) else None
    for number, result in enumerate(plan.sets):
        for measure in plan.measures:
            meaning = _SHOWS.get(measure.asked_as) or _SHOWS.get(plan.analysis.predicts, _SHOWS[plan.analysis.purpose])
            if isinstance(test, Permutation) and (permuter := plan.permuter_of(result, measure)):
                correction = plan.correction_of(test)
                null = Stored(read_null(folder, result.folder, measure.name))
                neighbours = voxels.neighbours if voxels else None
                inference = infer(null, correction, neighbours, test.cluster_p, has_one_scale=bool(plan.decoders))
                labels_file = folder / result.folder / f"permutations/{measure.name}_labels.tsv"
                write_table(pd.DataFrame(permuter.labellings()), labels_file)
            elif test and not isinstance(test, Permutation) and plan.has_test_of_counts(result, measure):
                p = outputs[p_key(number, measure.name)]
                inference = adjusted(-ndtri(p.clip(1e-300, 1 - 1e-16)), p, test.correction)
                meaning += " Predictions that are wrong in a regular way count too." * (test.kind == "chi_square")
            else:
                continue
            meaning += _OF_ONE * (plan.analysis.subjects == "each")
            values, stem = outputs[key(number, measure.name)].astype(np.float64), folder / result.folder / measure.name
            tests[key(number, measure.name)] = write_test(stem, values, inference, test.alpha, meaning, voxels)
    return tests
