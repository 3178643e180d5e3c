"""How `pytest -n` shares the tests among its workers. A file's tests stay together, and keep their order."""

import os

from xdist.scheduler import LoadScopeScheduling

_FIRST = [
    ("tests/gateway/web/",),
    # These put the same gardens through the detector.
    (
        "tests/gateway/api/test_areas.py",
        "tests/gateway/api/test_finding.py",
        "tests/gateway/api/test_wide_ground.py",
        "tests/matcher_svc/changes/",
        "tests/matcher_svc/samples/",
        "tests/skycaption/client/",
        "tests/skycaption_app/cli/",
        "tests/system/test_shards.py",
    ),
    ("tests/docs/",),
    ("tests/deploy/",),
    ("tests/skycaption_app/cluster/",),
    ("tests/system/test_default_model.py",),
    ("tests/system/test_demo.py",),
    ("tests/system/test_faults.py",),
    ("tests/system/test_processes.py",),
    ("tests/skycaption_lab/evaluation/",),
    ("tests/clients/",),
]
"""The longest first, so that no worker is left alone with one at the end. A row's tests share costly fixtures."""


def _rank(test):
    return next((rank for rank, paths in enumerate(_FIRST) if test.startswith(paths)), len(_FIRST))


class _Scheduling(LoadScopeScheduling):
    def _split_scope(self, nodeid):
        return _FIRST[rank][0] if (rank := _rank(nodeid)) < len(_FIRST) else nodeid.partition("::")[0]


def pytest_xdist_setupnodes():
    # Each worker has one core, with all that it starts. Threads beyond that would only spin while they wait.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def pytest_xdist_make_scheduler(config, log):
    config.option.loadscopereorder = False
    return _Scheduling(config, log)


def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: _rank(item.nodeid))
