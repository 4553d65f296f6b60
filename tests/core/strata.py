"""Input for the estimators."""

import numpy as np

from kgacc.core.estimators.segments import Segments
from kgacc.core.estimators.variance import Strata


def one_stratum(values):
    """Equally weighted draws with these values, as the estimators take them."""
    n, moments = len(values), np.array([values, values, values**2]).mean(axis=1)
    return Strata(
        Segments([1]), np.ones(1), np.array([n]), *np.tile(moments / [1, n, n], (2, 1)).T[..., None]
    )
