"""Exports a gauge, a counter and a histogram with the OpenTelemetry SDK, as gzipped OTLP JSON.

otlp_export.py ENDPOINT
"""

import sys

from opentelemetry.exporter.otlp.common.http import Compression
from opentelemetry.exporter.otlp.json.http.metric_exporter import OTLPMetricExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource


def main(endpoint: str) -> None:
    exporter = OTLPMetricExporter(endpoint=endpoint, compression=Compression.GZIP)
    provider = MeterProvider(
        [PeriodicExportingMetricReader(exporter)], Resource({"service.name": "shop"})
    )
    meter = provider.get_meter("test")
    meter.create_gauge("temperature").set(-1.5, {"room": "cellar"})
    meter.create_counter("requests").add(7, {"status": 200})
    meter.create_histogram("latency").record(0.25)
    provider.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
