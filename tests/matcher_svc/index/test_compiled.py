import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import matcher_svc
from tests.matcher_svc.index.world import World

SOLVE = """
import numpy as np
from matcher_svc.index.wmd import solver
cost, _ = solver.transport(np.array([0.5, 0.5]), np.array([0.25, 0.75]), np.array([[0.0, 1.0], [1.0, 0.0]]))
print(cost, "cached" if solver.solve.stats.cache_hits else "compiled", solver.__file__.startswith(sys.path[0]))
"""

SEARCH = """
import pathlib, pickle
from matcher_svc.index import Index, ranking
result = Index.load(pathlib.Path("index"), "tag").search(pickle.loads(pathlib.Path("query").read_bytes()), 5)
print(result, bool(ranking.rank.stats.cache_hits), sorted({"grpc", "ot", "sqlalchemy", "torch"} & set(sys.modules)))
"""

WARM = """
from matcher_svc.index import Index
Index.warm()
modules = [module for name, module in sys.modules.items() if name.startswith("matcher_svc.index.")]
compiled = [value for module in modules for value in vars(module).values() if hasattr(value, "targetoptions")]
print({len(kernel.signatures) for kernel in compiled if kernel.targetoptions.get("nogil")})
"""


def run(program, folder, environment):
    command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(folder)!r})\n{program}"]
    return subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def with_home(home):
    kept = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    return {**kept, "HOME": str(home)}


@pytest.fixture
def read_only_install(tmp_path):
    """A file stands where the cache folder would go, as permissions do not stop root."""
    package = tmp_path / "install" / "matcher_svc"
    shutil.copytree(Path(matcher_svc.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for marker in (package / "index").rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    return package.parent


def test_it_works_where_nothing_is_writable(read_only_install, tmp_path):
    (tmp_path / "home").touch()
    assert run(SOLVE, read_only_install, with_home(tmp_path / "home")) == "0.25 compiled True\n"


def test_the_users_cache_serves_until_it_is_damaged_or_any_source_changes(read_only_install, tmp_path):
    def solve():
        return run(SOLVE, read_only_install, with_home(tmp_path / "home"))

    assert solve() == "0.25 compiled True\n"
    assert solve() == "0.25 cached True\n"
    with (read_only_install / "matcher_svc" / "index" / "wmd" / "postings.py").open("a") as file:
        file.write("# An edit.\n")
    assert solve() == "0.25 compiled True\n"
    (code,) = (tmp_path / "home").rglob("*.nbc")
    code.write_bytes(code.read_bytes()[:100])
    assert solve() == "0.25 compiled True\n"


def test_warming_leaves_nothing_to_compile(tmp_path):
    assert run(WARM, tmp_path, os.environ) == "{1}\n"


def test_a_new_process_searches_a_snapshot_with_cached_code_and_no_heavy_import(tmp_path):
    world = World(0)
    index, query = world.index(world.entries(100)), world.query("hybrid")
    expected = index.search(query, 5)
    index.save(tmp_path / "index", "tag")
    (tmp_path / "query").write_bytes(pickle.dumps(query))
    assert run(SEARCH, tmp_path, os.environ) == f"{expected} True []\n"
