"""Predicts each row of a stream with one of River's regressors, and then learns it.

    online_regression.py linear|forest < rows

Reads one JSON array a line, the inputs and then the target, and prints one prediction a line.
"""

import json
import sys
from collections.abc import Callable

from river import base, compose, forest, linear_model, preprocessing


def build_linear() -> base.Regressor:
    """Returns linear regression by gradient descent, on a standardised target."""
    return preprocessing.TargetStandardScaler(linear_model.LinearRegression())


def build_forest() -> base.Regressor:
    """Returns the adaptive random forest at its defaults."""
    return forest.ARFRegressor(seed=1)


BUILDERS: dict[str, Callable[[], base.Regressor]] = {"linear": build_linear, "forest": build_forest}


def main(name: str) -> None:
    model = compose.Pipeline(preprocessing.StandardScaler(), BUILDERS[name]())
    for line in sys.stdin:
        *inputs, target = json.loads(line)
        features = dict(enumerate(inputs))
        print(model.predict_one(features))
        model.learn_one(features, target)


if __name__ == "__main__":
    main(*sys.argv[1:])
