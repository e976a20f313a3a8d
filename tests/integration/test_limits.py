"""Under any limit, recording degrades or stops, says so once, and the program runs on."""

import os
import resource
import subprocess
import sys

import pytest
from harness import ANALYZER, LIBRARY, Recording, environment, limited, need, run


@pytest.fixture
def phases(build):
    return build("phases.c")


# The default, auto, would only count the repeated blocks that are to fill the dump.
FIXED = "512K"


def assert_stopped(recording, words):
    assert recording.stdout == "done\n"
    (line, ) = recording.stderr.splitlines()
    assert words in line
    report = recording.report("alloc")
    assert "stopped" in [warning["code"] for warning in report["warnings"]]
    functions = [row["function"] for row in report["rows"]]
    assert "first" in functions and "third" not in functions


def test_size_limit_of_a_dump(phases, record):
    recording = record(phases, "floods", MAX_SIZE=" 64 kib", HEAP=FIXED)
    assert_stopped(recording, "PROFINJ_MAX_SIZE")
    assert recording.dumps()[0].stat().st_size <= 64 << 10


def test_file_size_limit(phases, record):
    limit = limited(resource.RLIMIT_FSIZE, 50000)
    assert_stopped(record(phases, "floods", HEAP=FIXED, options=limit), "ulimit -f")


@pytest.mark.parametrize("limit", [0, 100])
def test_file_size_limit_below_a_header(phases, record, limit):
    recording = record(phases, "floods", options=limited(resource.RLIMIT_FSIZE, limit))
    assert recording.stdout == "done\n" and not recording.dumps()
    assert recording.stderr.count("ulimit -f") == 1


def test_full_disk(phases, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if run([*private, "mount", "-t", "tmpfs", "none", tmp_path], status=None).returncode:
        pytest.skip("this user cannot mount a small file system")
    (tmp_path / "disk").mkdir()
    script = ('mount -t tmpfs -o size=128k none disk && '
              f'PROFINJ_HEAP={FIXED} PROFINJ_OUT=disk LD_PRELOAD=$1 "$2" floods && cp -r disk out')
    result = run([*private, "sh", "-c", script, "sh", LIBRARY, phases], cwd=tmp_path)
    assert_stopped(Recording(tmp_path / "out", result.stdout, result.stderr, 0), "disk is full")


@pytest.mark.parametrize("out", ["/proc/no/such/place", "/dev/null"])
def test_unwritable_directory_is_reported_once_for_the_run(record, out):
    recording = record("sh", "-c", "/bin/echo one; /bin/echo two", OUT=out)
    assert recording.stdout == "one\ntwo\n"
    (line, ) = recording.stderr.splitlines()
    assert out in line and "runs without profiling" in line


def assert_whole_or_absent(recording, metric, fits, cause):
    assert recording.stdout == "done\n"
    if fits:
        assert recording.stderr == "" and "third" in recording.functions(metric)
    else:
        (line, ) = recording.stderr.splitlines()
        assert cause in line


@pytest.mark.parametrize("megabytes, fits", [(6, False), (8, False), (15, None), (16, None),
                                             (20, True)])
def test_address_space_limit(phases, record, megabytes, fits):
    """Near 16 MiB, whether the profiler fits depends on the size of the system's libraries."""
    recording = record(phases, "floods", options=limited(resource.RLIMIT_AS, megabytes << 20))
    fits = not recording.stderr if fits is None else fits
    assert_whole_or_absent(recording, "alloc", fits, "ulimit -v")


def test_pending_signal_limit(phases, record):
    recording = record(phases, "floods", options=limited(resource.RLIMIT_SIGPENDING, 0))
    assert recording.stdout == "done\n" and recording.stderr.count("timer_create") == 1
    assert "[unsampled]" in recording.functions("cpu") and "third" in recording.functions("alloc")
    assert recording.json("info")["dropped"]


@pytest.mark.parametrize("limit, fits", [(4, False), (6, True), (64, True)])
def test_descriptor_limit(phases, record, limit, fits):
    recording = record(phases, "floods", options=limited(resource.RLIMIT_NOFILE, limit),
                       FAULTS="exact")
    assert_whole_or_absent(recording, "cpu", fits, "Too many open files")


@pytest.mark.parametrize("perf, calls", [("on", True), ("off", False)])
def test_perf_is_called_only_where_allowed(phases, tmp_path, perf, calls):
    trace = tmp_path / "trace"
    result = run([
        need("strace"), "-fo", trace, "-e", "trace=perf_event_open", "-e", "signal=none", "-e",
        "inject=perf_event_open:error=EACCES", "-E", f"LD_PRELOAD={LIBRARY}", "sh", "-c",
        '"$0" floods; true', phases
    ], env={
        "PROFINJ_PERF": perf,
        "PROFINJ_HZ": 2000
    }, cwd=tmp_path)
    assert ("perf_event_open" in trace.read_text()) == calls
    assert "profinj:" not in result.stderr
    recording = Recording(tmp_path / "profinj.data", "", "", 0)
    assert "third" in recording.functions("cpu") and recording.report("faults")["total"] > 0
    assert recording.json("info")["sampling"]["perf_refusal"]


def test_size_limit_of_a_run(record):
    recording = record("sh", "-c", "for i in $(seq 30); do /bin/true; done; echo done",
                       MAX_RUN_SIZE="64K")
    assert recording.stdout == "done\n" and recording.stderr.count("PROFINJ_MAX_RUN_SIZE") == 1
    assert 2 <= len(recording.dumps()) <= 10


def test_message_to_a_broken_pipe_does_not_kill(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    env = environment(LD_PRELOAD=LIBRARY, PROFINJ_HZ="many")
    assert subprocess.run(["true"], env=env, stderr=writer, cwd=tmp_path).returncode == 0
    os.close(writer)


def test_message_does_not_go_to_a_file_that_replaced_stderr(record, tmp_path):
    script = ("import os; os.close(2); assert os.open('own', os.O_WRONLY | os.O_CREAT) == 2\n"
              "for _ in range(20000): bytearray(200000)")
    recording = record(sys.executable, "-c", script, MAX_SIZE="64K", HEAP=FIXED)
    assert "stopped" in run([ANALYZER, "info", recording.path]).stderr
    assert (tmp_path / "own").read_text() == ""
