"""Converts records with confluent-kafka's serializers, as the other side of the registry tests.

serde.py serialize REGISTRY_URL     registers the schemas and prints one JSON line per format
serde.py deserialize REGISTRY_URL   reads such lines, and fails unless each has the same value
"""

import json
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

AVRO_SITE = {"type": "record", "name": "plant.Site", "fields": [{"name": "name", "type": "string"}]}
AVRO_READING = {
    "type": "record",
    "name": "plant.Reading",
    "fields": [
        {"name": "site", "type": "plant.Site"},
        {"name": "power", "type": ["null", "double"]},
        {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "day", "type": {"type": "int", "logicalType": "date"}},
        {
            "name": "price",
            "type": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        },
    ],
}
JSON_SITE = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
JSON_READING = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "title": "Reading",
    "type": "object",
    "properties": {"site": {"$ref": "site.json"}, "power": {"type": "number"}},
}
PROTOBUF_FILES = [
    """name: "site.proto" package: "plant" syntax: "proto3"
    message_type { name: "Site"
      field { name: "name" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING } }""",
    """name: "reading.proto" package: "plant" syntax: "proto3" dependency: "site.proto"
    message_type { name: "Heartbeat"
      field { name: "uptime" number: 1 label: LABEL_OPTIONAL type: TYPE_INT32 } }
    message_type { name: "Reading"
      field { name: "site" number: 1 label: LABEL_OPTIONAL type_name: ".plant.Site" }
      field { name: "power" number: 2 label: LABEL_OPTIONAL type: TYPE_DOUBLE }
      field { name: "count" number: 3 label: LABEL_OPTIONAL type: TYPE_SINT64 } }""",
]


@dataclass
class Case:
    value: Any
    serializer: Any
    deserializer: Any


def register_with_reference(
    client: SchemaRegistryClient, schema_type: str, name: str, site: object, reading: object
) -> Schema:
    subject = f"{schema_type}-site"
    client.register_schema(subject, Schema(json.dumps(site), schema_type))
    return Schema(json.dumps(reading), schema_type, [SchemaReference(name, subject, 1)])


def build_cases(client: SchemaRegistryClient) -> dict[str, Case]:
    avro_schema = register_with_reference(client, "AVRO", "plant.Site", AVRO_SITE, AVRO_READING)
    json_schema = register_with_reference(client, "JSON", "site.json", JSON_SITE, JSON_READING)
    pool = descriptor_pool.DescriptorPool()
    for text in PROTOBUF_FILES:
        pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
    reading_class = message_factory.GetMessageClass(pool.FindMessageTypeByName("plant.Reading"))

    common: dict[str, Any] = {"site": {"name": "Malmö"}, "power": 1.5}
    logical = {
        "time": datetime(2024, 1, 2, 3, 4, 5, 6000, UTC),
        "day": date(2024, 1, 2),
        "price": Decimal("-3.33"),
    }
    # The default strategy also asks for subject associations, which only Confluent's registry has.
    strategy = {"subject.name.strategy.type": "TOPIC"}
    return {
        "avro": Case(
            common | logical,
            AvroSerializer(client, avro_schema, conf=strategy),
            AvroDeserializer(client, conf=strategy),
        ),
        "json": Case(
            common,
            JSONSerializer(json_schema, client, conf=strategy),
            JSONDeserializer(None, schema_registry_client=client, conf=strategy),
        ),
        "protobuf": Case(
            reading_class(**(common | {"count": -7})),
            ProtobufSerializer(reading_class, client, strategy),
            ProtobufDeserializer(reading_class, strategy),
        ),
    }


def main(action: str, url: str) -> None:
    cases = build_cases(SchemaRegistryClient({"url": url}))
    if action == "serialize":
        for topic, case in cases.items():
            record = case.serializer(case.value, SerializationContext(topic, MessageField.VALUE))
            print(json.dumps({"topic": topic, "record": record.hex()}))
        return
    for line in map(json.loads, sys.stdin):
        case = cases.pop(line["topic"])
        context = SerializationContext(line["topic"], MessageField.VALUE)
        actual = case.deserializer(bytes.fromhex(line["record"]), context)
        if actual != case.value:
            sys.exit(f"{line['topic']}: deserialized {actual!r}, expected {case.value!r}")
    if cases:
        sys.exit(f"no record for {sorted(cases)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
