"""Fits the scorer's classifier to the features that bench/detection exports.

    train.py DATASET FEATURE_COUNT MONOTONE_COUNT FOLD...

DATASET is a matrix of float32: bag, label, weight and fold, and then the features. The rows of a
bag are adjacent. For each FOLD, prints the classifier fitted without that fold, as a line of JSON.
"""

import json
import sys
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

TREE_DEPTH = 3
TREE_COUNT = 120
LEARNING_RATE = 0.13
LINEAR_WEIGHT = 0.2  # in the margin; the trees have the rest
INITIAL_MARGIN = -3.0  # of the trees: about the log-odds of a bag
MIN_MARGIN = -6.0  # normal rows below it would not change the trees, and are most of the cost
RIDGE_PENALTY = 0.003
TREE_PARAMETERS = {
    "objective": "binary",
    "max_depth": TREE_DEPTH,
    "num_leaves": 2**TREE_DEPTH,
    "feature_fraction": 0.25,
    "min_data_in_leaf": 20,
    "lambda_l2": 10.0,
    "max_bin": 63,
    "use_missing": False,
    "boost_from_average": False,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 1,
    "verbosity": -1,
}


@dataclass
class Rows:
    """Rows of the dataset. A bag is anomalous if its highest row is."""

    bags: Floats
    labels: Floats
    weights: Floats
    features: Floats

    def select(self, indices: Indices) -> "Rows":
        return Rows(
            self.bags[indices], self.labels[indices], self.weights[indices], self.features[indices]
        )

    def find_highest(self, margins: Floats) -> Indices:
        """Returns the index of each bag's highest row."""
        order = np.lexsort((-margins, self.bags))
        return order[np.flatnonzero(np.diff(self.bags, prepend=-1))]


def fit_linear(rows: Rows, monotone_count: int) -> tuple[Floats, float]:
    """Returns the weights and the bias of a logistic regression."""
    features, shares = rows.features.astype(np.float64), rows.weights / rows.weights.sum()

    def compute_loss(parameters: Floats) -> tuple[float, Floats]:
        weights = parameters[:-1]
        margins = features @ weights + parameters[-1]
        loss = shares @ (np.logaddexp(0, margins) - rows.labels * margins)
        errors = shares * (special.expit(margins) - rows.labels)
        gradient = np.append(errors @ features + RIDGE_PENALTY * weights, errors.sum())
        return loss + RIDGE_PENALTY / 2 * weights @ weights, gradient

    free_count = features.shape[1] + 1 - monotone_count
    bounds = [(0, None)] * monotone_count + [(None, None)] * free_count
    start = np.zeros(len(bounds))
    result = optimize.minimize(
        compute_loss, start, jac=True, bounds=bounds, options={"maxiter": 60}
    )
    return result.x[:-1], result.x[-1]


def fit_trees(rows: Rows, monotone_count: int, tree_count: int) -> lightgbm.Booster:
    constraints = [int(i < monotone_count) for i in range(rows.features.shape[1])]
    parameters = {**TREE_PARAMETERS, "monotone_constraints": constraints}
    parameters["learning_rate"] = LEARNING_RATE * TREE_COUNT / tree_count
    offsets = np.full(len(rows.labels), INITIAL_MARGIN)
    dataset = lightgbm.Dataset(rows.features, rows.labels, weight=rows.weights, init_score=offsets)
    return lightgbm.train(parameters, dataset, tree_count)


def flatten_tree(root: dict[str, Any], scale: float) -> dict[str, list[float]]:
    """Returns a LightGBM tree as a complete one, in level order."""
    features, thresholds, level = [], [], [root]
    for _ in range(TREE_DEPTH):
        features += [node.get("split_feature", 0) for node in level]
        thresholds += [round(node.get("threshold", 0), 3) for node in level]
        level = [node.get(side, node) for node in level for side in ("left_child", "right_child")]
    leaves = [round(scale * node["leaf_value"], 4) for node in level]
    return {"features": features, "thresholds": thresholds, "leaves": leaves}


def fit_classifier(rows: Rows, monotone_count: int) -> dict[str, Any]:
    """Alternates between fitting and choosing the row that stands for each bag."""
    highest = rows.find_highest(rows.features[:, :monotone_count].sum(axis=1))
    weights, bias = fit_linear(rows.select(highest), monotone_count)
    margins = rows.features @ weights.astype(np.float32) + bias
    relevant = np.flatnonzero((margins > MIN_MARGIN) | (rows.labels > 0))
    rows, margins = rows.select(relevant), margins[relevant]

    booster = fit_trees(rows.select(rows.find_highest(margins)), monotone_count, TREE_COUNT // 4)
    tree_margins = np.asarray(booster.predict(rows.features, raw_score=True, num_threads=1))
    highest = rows.find_highest(LINEAR_WEIGHT * margins + (1 - LINEAR_WEIGHT) * tree_margins)
    booster = fit_trees(rows.select(highest), monotone_count, TREE_COUNT)
    trees = booster.dump_model()["tree_info"]
    return {
        "bias": round(LINEAR_WEIGHT * bias + (1 - LINEAR_WEIGHT) * INITIAL_MARGIN, 4),
        "weights": [round(LINEAR_WEIGHT * weight, 4) for weight in weights],
        "trees": [flatten_tree(tree["tree_structure"], 1 - LINEAR_WEIGHT) for tree in trees],
    }


def main(path: str, feature_count: int, monotone_count: int, *folds: int) -> None:
    matrix = np.fromfile(path, dtype="<f4").reshape(-1, 4 + feature_count)
    rows = Rows(matrix[:, 0], matrix[:, 1], matrix[:, 2], matrix[:, 4:])
    for fold in folds:
        training_rows = rows.select(np.flatnonzero(matrix[:, 3] != fold))
        print(json.dumps(fit_classifier(training_rows, monotone_count)))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
