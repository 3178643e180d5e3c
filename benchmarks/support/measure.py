"""Timing and reporting that the benchmarks share."""

import argparse
import json
import platform
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

_Input = TypeVar("_Input")

Task: TypeAlias = tuple[Callable[[Any], object], Sequence[Any]]
"""A function and the inputs to call it with."""

_TURNS = 5
CLOCKS = {"wall": time.perf_counter, "cpu": time.thread_time}


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder with rsicd/, ucm/ and captions/")
    parser.add_argument("--cache", type=Path, help="a folder that keeps generated sets between runs")
    parser.add_argument("--clock", choices=CLOCKS, default="cpu", help="cpu, the thread's time, suits a busy machine")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def milliseconds(work: Callable[[_Input], object], inputs: Iterable[_Input], clock: str) -> list[float]:
    """The time of each call. Nothing is repeated, so the caller warms up what needs it."""
    now, times = CLOCKS[clock], []
    for each in inputs:
        start = now()
        work(each)
        times.append(1000 * (now() - start))
    return times


def in_turns(tasks: Mapping[str, Task], clock: str) -> dict[str, list[float]]:
    """Times each task's calls. Tasks take turns, so that a slow spell of the machine falls on all of them alike."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for turn in range(_TURNS):
        for name, (work, inputs) in tasks.items():
            times[name] += milliseconds(work, inputs[turn::_TURNS], clock)
    return times


def percentiles(times: list[float]) -> dict[str, float]:
    return {"p50_ms": float(np.percentile(times, 50)), "p99_ms": float(np.percentile(times, 99))}


def report(figures: Mapping[str, Any], arguments: argparse.Namespace) -> None:
    """Prints the figures to four digits, with the clock and the processor."""
    figures = {**figures, "clock": arguments.clock, "processor": _processor()}
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.4g}"))
    print(json.dumps(rounded) if arguments.json else "\n".join(_lines(rounded)))


def _lines(figures: Mapping[str, Any], indent: str = "") -> Iterable[str]:
    for name, value in figures.items():
        if isinstance(value, dict):
            yield f"{indent}{name}"
            yield from _lines(value, indent + "  ")
        else:
            yield f"{indent + name:<32} {value}"


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
