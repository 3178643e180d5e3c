"""Logs as JSON Lines, each with the id of the request that it belongs to."""

import json
import logging
from datetime import UTC, datetime

from skycaption.rpc.channel import current_call


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        if call := current_call.get():
            line["request_id"] = call.request_id
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line | getattr(record, "fields", {}))


def log_as_json() -> None:
    """Also turns on the line that each call leaves."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("skycaption").setLevel(logging.INFO)
