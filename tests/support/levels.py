import numpy as np
from scipy import stats


def holds_level(is_significant, level=0.05):
    """Whether independent experiments on noise are significant no more often than the level explains."""
    return stats.binomtest(int(np.sum(is_significant)), np.size(is_significant), level, "greater").pvalue > 0.005
