"""Each sample by itself: the table that helps to find the cause of an odd result."""

import numpy as np
import pandas as pd

from decodelab.analysis.plan import Plan
from decodelab.analysis.scatter import scatter, some_patterns
from decodelab.results.outputs import HITS, Outputs, key

MOST_SETS = 30


def diagnosis_table(plan: Plan, outputs: Outputs) -> pd.DataFrame | None:
    """For the first sets that are of one comparison of classes."""
    if not plan.designs[0].classes or plan.dataset.info.holds != "patterns":
        return None
    patterns, tables = some_patterns(plan, plan.regions.used_features), []
    for number, result in [each for each in enumerate(plan.sets) if not each[1].is_mean][:MOST_SETS]:
        design = result.design.without_unused_samples()
        correct = pd.Series(np.nan, range(len(design.samples)))
        if plan.main_measure and key(number, HITS) in outputs:
            n_regions = max(1, np.isfinite(outputs[key(number, plan.main_measure.name)]).sum())
            shares = pd.Series(100 * outputs[key(number, HITS)].sum(axis=0) / n_regions)
            correct.update(shares.groupby(design.prediction_samples).mean())
        columns = {
            "set": result.name,
            "sample": design.samples,
            "run": plan.dataset.samples["run"].to_numpy()[design.samples],
            "class": np.array(design.classes)[design.labels],
            "mean": patterns[design.samples].mean(axis=1),
            "scatter": scatter(patterns, design),
            "correct": correct.to_numpy(),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)
