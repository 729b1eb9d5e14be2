"""Scores series with one of River's detectors, at its defaults.

    detectors.py NAME < rows

Reads JSON Lines of key, time and value, one key after another, and prints each row's score.
"""

import itertools
import json
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator

from river import anomaly, base, compose, preprocessing


def score_as_target(
    detector: base.SupervisedAnomalyDetector[float], values: Iterable[float]
) -> Iterator[float]:
    """Scores each value as a target, whose one feature is the value before it."""
    features: dict[Hashable, object] = {"previous": 0.0}
    for value in values:
        yield detector.score_one(features, value)
        detector.learn_one(features, value)
        features = {"previous": value}


def score_as_feature(
    detector: compose.Pipeline | anomaly.LODA, values: Iterable[float]
) -> Iterator[float]:
    """Scores each value as the one feature."""
    for value in values:
        yield detector.score_one({"value": value})
        detector.learn_one({"value": value})


# The scalers are the ones that River's documentation puts before these detectors.
DETECTORS: dict[str, Callable[[Iterable[float]], Iterator[float]]] = {
    "GaussianScorer": lambda values: score_as_target(anomaly.GaussianScorer(), values),
    "StandardAbsoluteDeviation": lambda values: score_as_target(
        anomaly.StandardAbsoluteDeviation(), values
    ),
    "PredictiveAnomalyDetection": lambda values: score_as_target(
        anomaly.PredictiveAnomalyDetection(), values
    ),
    "HalfSpaceTrees": lambda values: score_as_feature(
        preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1), values
    ),
    "OneClassSVM": lambda values: score_as_feature(
        preprocessing.StandardScaler() | anomaly.OneClassSVM(), values
    ),
    "LODA": lambda values: score_as_feature(anomaly.LODA(seed=1), values),
}


def main(name: str) -> None:
    for _, rows in itertools.groupby(map(json.loads, sys.stdin), key=lambda row: row["key"]):
        for score in DETECTORS[name](float(row["value"]) for row in rows):
            print(float(score))


if __name__ == "__main__":
    main(*sys.argv[1:])
