"""What a table of users or items says, as features for priors and as places for unrated items."""

from __future__ import annotations

from typing import Any

import numpy as np

from tastebits.arrays import Array, Floats, Ints
from tastebits.data.attributes import Attributes
from tastebits.dataset.item_index import ItemIndex
from tastebits.dataset.labels import DECADE, Labels

_MOST_LABELS = 64
_MOST_COLUMNS = 256
_MOST_DIMENSIONS = 128
_LEAST_LABELLED = 5
_KNOTS = 6
_FLAG_SPREAD = 0.5  # that of a label which half of the rows carry
_SAMPLED_ROWS = 20_000
_COMMON_RIDGE = 10.0
_RARE_RIDGE = 2.0
_SOLVER_STEPS = 20


def attribute_features(table: Attributes) -> Floats:
    """Return a column for each common label, soft bands for each amount, and the vectors."""
    labels = ItemIndex.of(table).labels
    columns: list[Array] = []
    for name, values in sorted(table.columns.items()):
        if len(own := np.flatnonzero((labels.columns == name) & (labels.kinds != DECADE))):
            columns += list(labels.flags(_common(labels, own)).T)
        elif values.dtype != object:
            columns += _bands(values)
    features = np.array(columns[:_MOST_COLUMNS], np.float32).reshape(-1, len(table)).T
    vectors = [_standardised(table.vectors[name]) for name in sorted(table.vectors)]
    return np.column_stack([features, *vectors]) if vectors else features


def place_by_attributes(rows: Floats, counts: Ints, table: Attributes) -> None:
    """Give each row without ratings what its attributes predict among the rated ones.

    It may be an obscure item or a coming hit, so popular items guide it only somewhat more. What
    the common labels leave unexplained is put down to the rare ones, such as authors and words.
    """
    if counts.all() or not counts.any():
        return
    features = np.column_stack([attribute_features(table), np.ones(len(rows), np.float32)])
    weights = np.sqrt(counts)
    weights /= weights[counts > 0].mean()
    weighted = features.T * weights
    gram = weighted @ features + _COMMON_RIDGE * np.eye(features.shape[1])
    places = features @ np.linalg.solve(gram, weighted @ rows)
    labels = ItemIndex.of(table).labels
    is_broad = np.isin(labels.columns, ["genres", "year"]) & (labels.counts >= _LEAST_LABELLED)
    is_broad &= np.count_nonzero(labels.columns == "genres") <= _MOST_LABELS
    if not is_broad.all():
        rare = labels.only(~is_broad)
        matrix = rare.matrix.copy()
        matrix.data = rare.shares_of_cells()
        places += matrix @ _ridge(matrix, weights[:, None], rows - places)
    rows[counts == 0] = places[counts == 0]


def with_unrated_placed(
    factors: Floats, biases: Floats, counts: Ints, table: Attributes
) -> tuple[Floats, Floats]:
    """Return new factors and biases, after `place_by_attributes`."""
    rows = np.column_stack([factors, biases])
    place_by_attributes(rows, counts, table)
    return rows[:, :-1].copy(), rows[:, -1].copy()


def _ridge(matrix: Any, weights: Floats, targets: Floats) -> Floats:
    """Solve a weighted sparse ridge regression for all targets at once, by conjugate gradients."""
    diagonal = matrix.power(2).T @ weights + _RARE_RIDGE
    residual = matrix.T @ (weights * targets)
    solution, direction = np.zeros_like(residual), residual / diagonal
    size = (residual * direction).sum(0)
    for _ in range(_SOLVER_STEPS):
        image = matrix.T @ (weights * (matrix @ direction)) + _RARE_RIDGE * direction
        step = size / ((direction * image).sum(0) + 1e-30)
        solution += step * direction
        residual -= step * image
        before, size = size, (np.square(residual) / diagonal).sum(0)
        direction = residual / diagonal + size / (before + 1e-30) * direction
    return solution


def _common(labels: Labels, some: Ints) -> list[int]:
    """Return the most carried of some labels, in the order of their texts."""
    some = some[labels.counts[some] >= _LEAST_LABELLED]
    by_text = some[np.argsort(labels.texts[some], kind="stable")]
    most = np.argsort(-labels.counts[by_text], kind="stable")[:_MOST_LABELS]
    return by_text[np.sort(most)].tolist()


def _bands(values: Array) -> list[Array]:
    """Return overlapping triangles on the quantiles, so that any smooth trend can be drawn."""
    present = np.isfinite(values)
    if not present.any():
        return []
    knots = np.unique(np.quantile(values[present], np.linspace(0.02, 0.98, _KNOTS)))
    return [np.where(present, np.interp(values, knots, peak), 0) for peak in np.eye(len(knots))]


def _standardised(vectors: Floats) -> Floats:
    """Return vectors centred and spread like a label; of long ones, the principal components."""
    present = np.flatnonzero(vectors.any(1))
    if not len(present):
        return vectors[:, :0]
    sample = vectors[present[:: len(present) // _SAMPLED_ROWS + 1]]
    centre = sample.mean(0)
    axes = np.eye(vectors.shape[1], dtype=np.float32)
    if vectors.shape[1] > _MOST_DIMENSIONS:
        axes = np.linalg.eigh((sample - centre).T @ (sample - centre))[1][:, -_MOST_DIMENSIONS:]
    features = np.zeros((len(vectors), axes.shape[1]), np.float32)
    features[present] = (vectors @ axes - centre @ axes)[present]
    return features * np.float32(_FLAG_SPREAD / max(features[present].std(), 1e-12))
