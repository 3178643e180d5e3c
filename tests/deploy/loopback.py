"""Runs containers' commands as processes. Only their addresses and folders are moved, and the model is a tiny one."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from tests.support.data import ROOT
from tests.support.processes import PATIENCE, environment, free_port, wait_for

PATH_FIRST = str(Path(sys.executable).parent)
_ADDRESS = re.compile(r"\b(0\.0\.0\.0|[a-z][a-z0-9-]*):(\d{4,5})\b")


def image_variables():
    """The Dockerfile's last ENV line, which is for the running container."""
    *_, line = re.findall(r"^ENV (.*)$", (ROOT / "deploy" / "Dockerfile").read_text(), re.M)
    return dict(entry.split("=") for entry in line.split())


class Loopback(ExitStack):
    """`resolve` takes a host and a port, and gives the name of the container that they lead to and its port."""

    def __init__(self, folder, image, model, resolve):
        super().__init__()
        self.folder, self._image, self._model, self._resolve = folder, image, model, resolve
        self._ports = defaultdict(free_port)
        self._running = {}

    def address(self, name, port):
        return f"127.0.0.1:{self._ports[name, int(port)]}"

    def start(self, name, command, arguments, variables):
        """With no command, the image's entry point runs."""
        root = self.folder / name
        (root / "tmp").mkdir(parents=True, exist_ok=True)

        def moved(text):
            text = _ADDRESS.sub(lambda match: self._moved_address(name, *match.groups()), text)
            return f"{root}{text}" if re.match(r"/(tmp|data|imagery)\b", text) else text

        words = [*(command or ["sh", str(self._image / "entrypoint.sh")]), *map(moved, arguments)]
        if words[0] == "redis-server":
            at = words.index("--port") + 1
            words[at : at + 1] = [str(self._ports[name, int(words[at])]), "--bind", "127.0.0.1"]
        settings = {key: moved(value) for key, value in (image_variables() | variables).items()}
        settings |= {"SKYCAPTION_MODEL": self._model, "PATH": f"{PATH_FIRST}{os.pathsep}{os.environ['PATH']}"}
        with (root / "out").open("w") as out, (root / "log").open("w") as log:
            process = subprocess.Popen(words, cwd=root, env=environment(**settings), stdout=out, stderr=log)
        self._running[name] = self.enter_context(process)
        self.callback(process.kill)

    def finish(self, name):
        """Waits for it to succeed, and returns what it printed."""
        assert self._running.pop(name).wait(PATIENCE) == 0, self.log(name)
        return (self.folder / name / "out").read_text()

    def stop(self, name):
        self._running[name].terminate()
        self.finish(name)

    def log(self, name):
        return (self.folder / name / "log").read_text()

    def wait_until(self, condition, what):
        def holds():
            for name, process in self._running.items():
                assert process.poll() is None, f"{name} ended:\n{self.log(name)}"
            return condition()

        wait_for(holds, what)

    def _moved_address(self, name, host, port):
        return self.address(name, port) if host == "0.0.0.0" else self.address(*self._resolve(host, port))
