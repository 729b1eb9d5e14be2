"""Forecasts with one peer: reads a JSON list of requests, and writes a JSON list of results.

forecast.py mstl|ets|prophet
"""

import json
import logging
import os
import sys
from collections.abc import Callable
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from prophet import Prophet
from statsforecast.models import MSTL, AutoETS


class Request(TypedDict):
    """`times` is in Unix seconds and extends beyond `history`. `periods` is in rows."""

    times: list[int]
    history: list[float]
    periods: list[int]


Forecast = dict[str, list[float]]


def run_statsforecast(model: Any, request: Request) -> Forecast:  # noqa: ANN401
    """Returns the mean and the 95% interval of a statsforecast model."""
    horizon = len(request["times"]) - len(request["history"])
    result = model.forecast(y=np.array(request["history"], dtype=float), h=horizon, level=[95])
    columns = {"prediction": "mean", "lower": "lo-95", "upper": "hi-95"}
    return {name: np.asarray(result[column]).tolist() for name, column in columns.items()}


def run_mstl(request: Request) -> Forecast:
    """Decomposes by every period, and forecasts the rest with MSTL's default model."""
    return run_statsforecast(MSTL(season_length=request["periods"]), request)


def run_ets(request: Request) -> Forecast:
    """Uses the shortest period, since exponential smoothing has one season."""
    return run_statsforecast(AutoETS(season_length=request["periods"][0]), request)


def run_prophet(request: Request) -> Forecast:
    """Uses Prophet's automatic seasons."""
    dates = pd.to_datetime(request["times"], unit="s")
    row_count = len(request["history"])
    np.random.seed(0)  # the interval is sampled
    model = Prophet(interval_width=0.95)
    model.fit(pd.DataFrame({"ds": dates[:row_count], "y": request["history"]}))
    result = model.predict(pd.DataFrame({"ds": dates[row_count:]}))
    columns = {"prediction": "yhat", "lower": "yhat_lower", "upper": "yhat_upper"}
    return {name: result[column].tolist() for name, column in columns.items()}


def read_cpu_seconds() -> float:
    """Includes child processes, in which Prophet fits."""
    return sum(os.times()[:4])


def measure_forecast(run: Callable[[Request], Forecast], request: Request) -> dict[str, object]:
    """Returns the forecast and its CPU time."""
    start = read_cpu_seconds()
    forecast = run(request)
    return {**forecast, "seconds": read_cpu_seconds() - start}


def main(name: str) -> None:
    """Answers the requests on standard input."""
    logging.disable(logging.INFO)
    run = {"mstl": run_mstl, "ets": run_ets, "prophet": run_prophet}[name]
    requests: list[Request] = json.load(sys.stdin)
    run(requests[0])  # one-time initialisation is not timed
    json.dump([measure_forecast(run, request) for request in requests], sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
