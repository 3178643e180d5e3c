"""Benchmarks, each run as `python -m benchmarks.NAME`, whatever its folder. See docs/contributors/performance.md."""

from pathlib import Path

__path__ += [str(Path(__file__).with_name(folder)) for folder in ("search", "ingest", "detection")]
