"""What every test may use: outside data, campaign sizes, trained tables and the command line."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--accept", action="store_true", help="run each campaign at its full count")
    parser.addoption("--port", help="run the hardware-in-the-loop tests on this board")


def pytest_collection_modifyitems(config, items):
    def waits(item):
        mark = item.get_closest_marker("accept_only")
        return mark and any(case in item.name.partition("[")[2] for case in mark.args or [""])

    if not config.getoption("--accept"):
        config.hook.pytest_deselected(items=list(filter(waits, items)))
        items[:] = [item for item in items if not waits(item)]


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    if os.environ.get("CI") and any("set TEETER_PICO_W_IMAGE" not in str(each.longrepr) for each in skipped):
        reporter.write_line("A skipped test is a failure in CI, unless it needs a Pico W image.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def outside(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to {what}")
    return Path(os.environ[variable])


@pytest.fixture(autouse=True)
def own_config_folder(tmp_path_factory, monkeypatch):
    """No test touches the user's keys."""
    monkeypatch.setenv("TEETER_CONFIG", str(tmp_path_factory.mktemp("config")))


@pytest.fixture(scope="session")
def pico_image():
    return outside("TEETER_PICO_IMAGE", "a MicroPython .uf2 for the Pico")


@pytest.fixture(scope="session")
def pico_w_image():
    return outside("TEETER_PICO_W_IMAGE", "a MicroPython .uf2 for the Pico W")


@pytest.fixture(scope="session")
def reference():
    return outside("TEETER_REFERENCE", "the folder that holds bicycle_reference.csv")


@pytest.fixture(scope="session")
def count(request):
    """count(sample, full): the size of a campaign under `make test` and under `make accept`."""
    return lambda sample, full: full if request.config.getoption("--accept") else sample


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """trained(name): the path of a table trained for a bundled robot. Do not write to it."""
    from support.robots import table_for

    folder = tmp_path_factory.mktemp("tables")

    def path_for(name="kit"):
        path = folder / f"{name}.table"
        if not path.exists():
            table_for(name).save(path)
        return path

    return path_for


@pytest.fixture
def teeter(tmp_path):
    """teeter(*arguments): run the real command in an empty folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "teeter", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=500, **options)

    return run
