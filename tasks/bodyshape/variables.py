"""Clustering the variables (the paper's R-type clustering), and each group's typical indicator."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnlite.arrays import Array


class Groups(NamedTuple):
    """`members` lists each group's measures, in the order of `names`. `tree` is SciPy's linkage
    matrix, and `score` each measure's mean r^2 with its group's others (NaN if it is alone)."""

    names: list[str]
    members: list[list[str]]
    score: dict[str, float]
    tree: Array

    def typical(self, members: Sequence[str]) -> str:
        """The member with the largest mean r^2 (the paper's equation 1); on a tie, the first."""
        return max(members, key=lambda name: round(self.score[name], 10))


def correlations(x: Array) -> Array:
    """Pearson's r (measures, measures) of x (people, measures), each over the people with both."""
    known = (~np.isnan(x)).astype(float)
    z = np.nan_to_num(x - np.nanmean(x, axis=0))
    count, sums = np.maximum(known.T @ known, 1), z.T @ known
    covariance = z.T @ z - sums * sums.T / count
    variance = np.maximum((z * z).T @ known - sums**2 / count, 1e-100)
    return np.clip(covariance / np.sqrt(variance * variance.T), -1, 1)


def group_variables(x: Array, names: Sequence[str], groups: int) -> Groups:
    """Cut the complete-linkage tree on 1 - r of x (people, measures) into at most `groups`."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    r = correlations(x)
    tree, group = np.empty((0, 4)), np.arange(len(names))
    if len(names) > 1:
        tree = linkage(1 - r[np.triu_indices(len(names), 1)], "complete")
    if len(names) > groups:
        group = cut_tree(tree, groups).ravel()
    others = (group[:, None] == group) & ~np.eye(len(names), dtype=bool)
    with np.errstate(invalid="ignore"):
        score = (r**2 * others).sum(axis=1) / others.sum(axis=1)
    members = [np.array(names)[group == number].tolist() for number in dict.fromkeys(group)]
    return Groups(list(names), members, dict(zip(names, score.tolist(), strict=True)), tree)
