"""Enriches a Kafka topic with Quix Streams and one River regression per key, until stopped.

    quix.py BROKER SOURCE SINK

The models stay in memory, as the product's do by default, which is faster than Quix's state store.
"""

import sys
from collections import defaultdict
from typing import Any

from quixstreams import Application
from river.linear_model import BayesianLinearRegression

from regression import score_and_learn


def main(broker: str, source: str, sink: str) -> None:
    models: defaultdict[str, BayesianLinearRegression] = defaultdict(BayesianLinearRegression)

    def annotate(row: dict[str, Any]) -> None:
        row["evidence"] = score_and_learn(models[row["key"]], row["x"], row["t"])

    app = Application(broker, consumer_group=sink, auto_offset_reset="earliest", loglevel="ERROR")
    app.dataframe(app.topic(source)).update(annotate).to_topic(app.topic(sink))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
