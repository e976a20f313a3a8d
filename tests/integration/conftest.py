import itertools
import os

import pytest
from harness import LIBRARY, ROOT, WORKLOADS, Recording, need, run
from stalls import Stalls

COMPILERS = {".c": "gcc", ".cc": "g++", ".f90": "gfortran"}


def pytest_addoption(parser):
    parser.addoption("--repeat", type=int, default=1, help="runs each test this many times")


def pytest_generate_tests(metafunc):
    count = metafunc.config.getoption("repeat")
    if count > 1:
        metafunc.fixturenames.append("round")
        metafunc.parametrize("round", range(count))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """CI installs every tool, so there a skip whose reason has "is not installed" is a failure."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        reason = str(report.longrepr[-1] if isinstance(report.longrepr, tuple) else "")
        if "is not installed" in reason:
            report.outcome = "failed"
            report.longrepr = f"{reason}\nWith CI=true, a missing tool fails the test."


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's own cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache of binaries, for a test that must not find those of another."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "profinj"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("split.c", "-lm") compiles a workload at -O2 -g, once for each set of flags."""
    built = {}

    def compile_workload(name, *flags, compiler=None):
        key = (name, flags, compiler)
        if key not in built:
            source = WORKLOADS / name
            output = tmp_path_factory.mktemp(source.stem) / source.stem
            run([need(compiler or COMPILERS[source.suffix]), "-O2", "-g", "-pthread",
                 "-D_GNU_SOURCE", f"-I{WORKLOADS}", f"-I{ROOT / 'preload' / 'include'}",
                 source, "-o", output, *flags], cwd=output.parent)
            built[key] = output
        return built[key]

    return compile_workload


@pytest.fixture
def record(tmp_path):
    """record(program, "arg", HZ=1000) runs a command under the library, with PROFINJ_HZ=1000."""
    numbers = itertools.count()

    def record_command(*command, status=0, env=None, preload=(), options=None, **settings):
        out = tmp_path / f"data{next(numbers)}"
        variables = {f"PROFINJ_{name}": value for name, value in ({"OUT": out} | settings).items()}
        variables["LD_PRELOAD"] = ":".join(str(path) for path in (LIBRARY, *preload))
        result = run(command, status=status, env=variables | (env or {}),
                     **({"cwd": tmp_path} | (options or {})))
        return Recording(out, result.stdout, result.stderr, result.returncode)

    return record_command


@pytest.fixture
def record_watched(record):
    """As `record`, and measures in `stalled_ns` how long the machine held the run up."""
    def record_command(*command, **settings):
        with Stalls() as stalls:
            recording = record(*command, **settings)
        recording.stalled_ns = stalls.ns
        return recording

    return record_command
