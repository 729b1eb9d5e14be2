"""Does what quix.py does, with Avro and a schema registry on both topics.

quix_avro.py BROKER SOURCE SINK REGISTRY_URL OUTPUT_SCHEMA
"""

import json
import sys
from collections import defaultdict
from typing import Any

from quixstreams import Application
from quixstreams.models import SchemaRegistryClientConfig
from quixstreams.models.serializers.avro import AvroDeserializer, AvroSerializer
from river.linear_model import BayesianLinearRegression

from regression import score_and_learn


def main(broker: str, source: str, sink: str, registry_url: str, output_schema: str) -> None:
    models: defaultdict[str, BayesianLinearRegression] = defaultdict(BayesianLinearRegression)

    def annotate(row: dict[str, Any]) -> None:
        annotation = score_and_learn(models[row["key"]], row["x"], row["t"])
        row["evidence"] = {"status": "scored", **annotation}

    registry = SchemaRegistryClientConfig(url=registry_url)
    deserializer = AvroDeserializer(schema_registry_client_config=registry)
    serializer = AvroSerializer(json.loads(output_schema), schema_registry_client_config=registry)
    app = Application(broker, consumer_group=sink, auto_offset_reset="earliest", loglevel="ERROR")
    frame = app.dataframe(app.topic(source, value_deserializer=deserializer))
    frame.update(annotate).to_topic(app.topic(sink, value_serializer=serializer))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
