"""Times a peer's Bayesian regression.

    regression.py river|sklearn < rows

Reads JSON Lines of x and t, and prints the seconds of CPU that one row takes.
"""

import json
import sys
import time
from collections.abc import Callable, Hashable

import numpy as np
from river.linear_model import BayesianLinearRegression
from sklearn.linear_model import BayesianRidge

WINDOW = 256
MAX_ORDER = 9
RIVER_ORDER = 3

Rows = list[tuple[float, float]]


def score_and_learn(model: BayesianLinearRegression, x: float, t: float) -> dict[str, float]:
    """Returns the predictive for a point, and then learns the point."""
    features: dict[Hashable, float] = {k: x**k for k in range(RIVER_ORDER + 1)}
    predictive = model.predict_dist_one(features)
    model.learn_one(features, t)
    mean, deviation = predictive.mu, predictive.sigma
    return {"prediction": mean, "variance": deviation**2, "z_score": (t - mean) / deviation}


def river(rows: Rows) -> float:
    model = BayesianLinearRegression()
    start = time.process_time()
    for x, t in rows:
        score_and_learn(model, x, t)
    return (time.process_time() - start) / len(rows)


def sklearn(rows: Rows) -> float:
    """Fits every order to the window before each row, and predicts the row with the best."""
    x, t = np.array(rows).T
    powers = np.vander(x, MAX_ORDER + 1, increasing=True)
    start = time.process_time()
    for row in range(WINDOW, len(rows)):
        window = slice(row - WINDOW, row)
        fits = [
            BayesianRidge(compute_score=True, fit_intercept=False).fit(
                powers[window, : order + 1], t[window]
            )
            for order in range(MAX_ORDER + 1)
        ]
        best = max(fits, key=lambda fit: fit.scores_[-1])
        best.predict(powers[row : row + 1, : len(best.coef_)], return_std=True)
    return (time.process_time() - start) / (len(rows) - WINDOW)


PEERS: dict[str, Callable[[Rows], float]] = {"river": river, "sklearn": sklearn}


def main(name: str) -> None:
    print(PEERS[name]([(row["x"], row["t"]) for row in map(json.loads, sys.stdin)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
