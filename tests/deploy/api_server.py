"""A real Kubernetes API server on loopback. It has no nodes, so it judges objects and runs none."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from tests.support.processes import environment, free_port, wait_for


class ApiServer:
    """Its commands get a configuration of their own, and never see the developer's clusters."""

    def __init__(self, configuration):
        beside = Path(shutil.which("kube-apiserver")).parent
        self._environment = environment(KUBECONFIG=configuration, PATH=f"{beside}{os.pathsep}{os.environ['PATH']}")

    def run(self, *command, given=None):
        return subprocess.run(command, input=given, env=self._environment, capture_output=True, text=True, timeout=300)

    def output(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def render(self, folder):
        done = self.run("kubectl", "kustomize", folder)
        assert (done.returncode, done.stderr) == (0, "")
        return list(yaml.safe_load_all(done.stdout))

    def judge(self, objects):
        options = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        return self.run("kubectl", "apply", *options, "-f", "-", given=yaml.safe_dump_all(objects))


@contextmanager
def api_server(folder):
    token, port = secrets.token_hex(16), free_port()
    store, peers, url = (
        f"http://127.0.0.1:{free_port()}",
        f"http://127.0.0.1:{free_port()}",
        f"https://127.0.0.1:{port}",
    )
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key", "2048"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    settings = {
        "etcd": {
            "data-dir": "etcd",
            "listen-client-urls": store,
            "advertise-client-urls": store,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "unsafe-no-fsync": "true",
        },
        "kube-apiserver": {
            "etcd-servers": store,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "cert-dir": ".",
            "token-auth-file": "tokens.csv",
            "authorization-mode": "RBAC",
            "service-cluster-ip-range": "10.96.0.0/24",
            "service-account-issuer": url,
            "service-account-key-file": "accounts.key",
            "service-account-signing-key-file": "accounts.key",
        },
    }
    configuration = {
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": "apiserver.crt"}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps({"apiVersion": "v1", "kind": "Config"} | configuration))
    server, processes = ApiServer(folder / "kubeconfig"), []

    def ready():
        assert all(process.poll() is None for process in processes), (folder / "log").read_text()[-3000:]
        return server.run("kubectl", "get", "--raw=/readyz").returncode == 0

    with ExitStack() as held:
        log = held.enter_context((folder / "log").open("w"))
        for program, options in settings.items():
            command = [program, *(f"--{name}={value}" for name, value in options.items())]
            processes.append(held.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)))
            held.callback(processes[-1].kill)
        wait_for(ready, "the API server")
        yield server
