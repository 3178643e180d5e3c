"""A real Ray cluster in a network namespace that has only loopback, as Ray looks for outside and metadata addresses.

Each node also has a namespace of processes, so that killing it ends all of them at once, as a power cut would.
"""

import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.processes import environment, wait_for

ADDRESS = "127.0.0.2:6379"
_RAY = str(Path(sys.executable).with_name("ray"))
_OWN_PROCESSES = ["--pid", "--fork", "--kill-child", "--mount-proc"]
_LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
assert [name for _, name in socket.if_nameindex()] == ["lo"]
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execv(sys.argv[1], sys.argv[1:])
"""


def can_isolate():
    command = ["unshare", "--map-root-user", "--net", *_OWN_PROCESSES, "true"]
    return bool(shutil.which("nsenter")) and subprocess.run(command, capture_output=True).returncode == 0


class RayCluster(ExitStack):
    def __init__(self):
        super().__init__()
        # The paths of Ray's sockets must be short.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ray", dir="/tmp")))
        self.variables = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        """What a process needs to join it."""
        self._nodes = []

    def start_head(self, *options, **variables):
        isolated = ["unshare", "--map-root-user", "--net", *_OWN_PROCESSES, sys.executable, "-c", _LOOPBACK_UP]
        head = ["--head", "--include-dashboard=false", "--disable-usage-stats", f"--temp-dir={self.folder}"]
        return self._start(isolated, [*head, *options], variables)

    def start_node(self, *options, **variables):
        joined = [*self._entering("--user", "--net"), "unshare", *_OWN_PROCESSES]
        first = 20000 + 1000 * len(self._nodes)
        ports = [f"--min-worker-port={first}", f"--max-worker-port={first + 999}"]
        return self._start(joined, [f"--address={ADDRESS}", *ports, *options], variables)

    @property
    def on_head(self):
        """What to put before a command to run it on the head's machine."""
        return self._entering("--user", "--net", "--mount", f"--pid=/proc/{self._nodes[0].pid}/ns/pid_for_children")

    def _entering(self, *namespaces):
        return ["nsenter", f"--target={self._nodes[0].pid}", "--preserve-credentials", *namespaces]

    def _start(self, through, options, variables):
        log = self.folder / f"node-{len(self._nodes)}.log"
        own = [f"--node-ip-address=127.0.0.{2 + len(self._nodes)}", "--object-store-memory=100000000"]
        # By default a worker gives way to every other process, and on a busy machine hardly runs.
        variables = variables | {"RAY_worker_niceness": 0}
        command = [*through, _RAY, "start", "--block", *own, *options]
        with log.open("w") as out:
            node = subprocess.Popen(
                command, env=environment(PYTHONUNBUFFERED=1, **self.variables, **variables), stdout=out, stderr=out
            )
        self.callback(node.wait)
        self.callback(node.kill)
        self._nodes.append(node)

        def started():
            assert node.poll() is None, log.read_text()
            return "Ray runtime started" in log.read_text()

        wait_for(started, "a Ray node")
        return node
