"""Runs the command in this process, which saves loading torch again for each test."""

import json
import sys
from dataclasses import dataclass

from skycaption_app.cli.main import main


@dataclass
class Done:
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def invoke(arguments, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["skycaption", *map(str, arguments)])
    capsys.readouterr()
    status = 0
    try:
        main()
    except SystemExit as end:
        status = end.code
    return Done(status, *capsys.readouterr())
