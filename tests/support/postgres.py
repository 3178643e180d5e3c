"""A real PostgreSQL server on loopback."""

import itertools
import signal
import subprocess
from contextlib import contextmanager

import psycopg

from tests.support.processes import NOT_ROOT, free_port, frozen, wait_for

PASSWORD = "hunter2"


class Postgres:
    def __init__(self, folder):
        self._data, self.port, self._numbers = folder / "data", free_port(), itertools.count()
        (folder / "password").write_text(PASSWORD)
        options = ["--username=sky", f"--pwfile={folder / 'password'}", "--auth=scram-sha-256", "--encoding=UTF8"]
        subprocess.run([*NOT_ROOT, "initdb", *options, "--no-sync", self._data], check=True, stdout=subprocess.DEVNULL)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        # Only the server is ever killed here, never the machine, so fsync would buy nothing.
        settings = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"]
        command = [*NOT_ROOT, "postgres", "-D", self._data, *(f"--{setting}" for setting in settings)]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for(self._answers, "PostgreSQL")

    def crash(self):
        """Stops it with no checkpoint, so that it must recover when it starts."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    @contextmanager
    def frozen(self):
        """The server and its connections stay open, and answer nothing."""
        with psycopg.connect(self._url("postgres")) as connection:
            others = connection.execute("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()").fetchall()
        with frozen(self._process.pid, *(pid for (pid,) in others)):
            yield

    def new_database(self):
        name = f"catalog{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://sky:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        assert self._process.poll() is None, "PostgreSQL did not start"
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True
