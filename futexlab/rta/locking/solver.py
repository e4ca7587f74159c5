"""Maximises a sum of weighted counts with HiGHS, and never errs downwards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from futexlab.errors import FutexlabError
from futexlab.rta.locking.arrays import Counts, Mask, Times


class Family(NamedTuple):
    """Constraints "the members of a group add up to its limit at most", listed by variable."""

    member: Mask
    group: Counts
    limit: Counts


def maximise(weights: Times, limits: Counts, families: Sequence[Family]) -> tuple[Counts, Times]:
    """A solution, and shares of the variables that add up to the optimum at least.

    That holds too for each set of variables that no constraint joins to others. The shares come
    from the dual: any prices of the constraints give an upper bound, whatever the solver's
    tolerances. Our matrices are totally unimodular, so whole prices give the optimum itself.
    """
    from scipy.optimize import linprog
    from scipy.sparse import csr_matrix

    rows, columns, leaders, totals = [], [], [], []
    height = 0
    for family in families:
        members = np.flatnonzero(family.member)
        _, first, row = np.unique(family.group[members], return_index=True, return_inverse=True)
        rows.append(height + row)
        columns.append(members)
        leaders.append(members[first])
        totals.append(family.limit[members[first]])
        height += len(first)
    at = np.concatenate(rows), np.concatenate(columns)
    matrix = csr_matrix((np.ones(len(at[0])), at), shape=(height, len(weights)))
    total = np.concatenate(totals)
    ranges = np.column_stack([np.zeros(len(limits)), limits])
    result = linprog(-weights, matrix, total, bounds=ranges, method="highs-ds")
    if not result.success:
        raise FutexlabError(f"SciPy could not solve a blocking program: {result.message}")
    prices = np.maximum(np.rint(-result.ineqlin.marginals), 0)
    shares = limits * np.maximum(weights - matrix.T @ prices, 0)
    np.add.at(shares, np.concatenate(leaders), prices * total)
    return np.rint(result.x).astype(np.int64), shares
