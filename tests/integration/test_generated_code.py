"""Names for code that a JIT compiler made."""

import os
import shutil
from pathlib import Path

import pytest
from chains import warnings_of
from harness import WORKLOADS, Recording, line_of, need, profinj, run, share_tolerance


def perf_map_of(recording):
    return Path(f"/tmp/perf-{int(recording.truth()['pid'])}.map")


@pytest.fixture
def tiny_jit(build, record, tmp_path):
    """tiny_jit("map") gives a recording and the file that the program wrote."""
    written = []

    def record_tiny(kind):
        recording = record(build("tiny_jit.c"), kind, HZ=1000)
        written.append(perf_map_of(recording) if kind == "map" else next(tmp_path.glob("jit-*")))
        return recording, written[-1]

    yield record_tiny
    for path in written:
        path.unlink(missing_ok=True)


@pytest.fixture
def record_jit(tmp_path):
    """Runs a command under `profinj record --jit`, and removes the files that it wrote."""
    def record_command(*command):
        work = tmp_path / "work"
        work.mkdir()
        result = profinj("record", "--jit", "--out", tmp_path / "data", "--", *command, cwd=work,
                         env={"JITDUMPDIR": work})
        recording = Recording(tmp_path / "data", result.stdout, result.stderr, 0)
        shutil.rmtree(work)
        if "pid" in recording.truth():
            perf_map_of(recording).unlink(missing_ok=True)
        return recording

    return record_command


def share_of(stacks, among, condition):
    """The share of the time of the stacks with the frame `among` that meets the condition."""
    chosen = [(frames, weight) for frames, weight in stacks if any(among in f for f in frames)]
    return (sum(weight for frames, weight in chosen if condition(frames))
            / sum(weight for _, weight in chosen))


def is_whole(frames):
    return frames[0] != "[truncated]"


@pytest.mark.analyzer
@pytest.mark.parametrize("kind", ["dump", "map"])
def test_each_function_gets_its_time_and_the_run_keeps_a_copy(tiny_jit, kind):
    recording, path = tiny_jit(kind)
    report = recording.report("cpu", "line")
    second, first = report["rows"][:2]
    assert (first["function"], second["function"], first["module"]) == ("first", "second", "[jit]")
    assert first["self"] / (first["self"] + second["self"]) == pytest.approx(
        1 / 3, abs=share_tolerance(1 / 3, report["samples"]))
    if kind == "dump":
        assert (first["file"], first["line"], second["line"]) == ("/src/script.tiny", 10, 20)
    path.write_text("what a later process with the same id wrote, at greater length\n" * 20)
    assert recording.report("cpu", "line") == report


@pytest.mark.analyzer
@pytest.mark.parametrize("kind", ["dump", "map"])
def test_damage_costs_only_what_it_hit(tiny_jit, kind):
    recording, path = tiny_jit(kind)
    contents = path.read_bytes()
    path.write_bytes(contents[:contents.index(b"second") - 3] + b"\xff\n")
    report = recording.report()
    assert path.name in warnings_of(report)["damaged-jit-map"]
    assert "first" in recording.functions()


def test_map_of_an_earlier_process_is_not_used(tiny_jit):
    recording, path = tiny_jit("map")
    os.utime(path, (1, 1))
    report = recording.report()
    assert report["rows"][0]["function"].startswith("[unknown]+0x")
    assert "--jit" in warnings_of(report)["unnamed-code"]


def test_map_with_a_reused_address_says_so(tiny_jit):
    recording, path = tiny_jit("map")
    path.write_text(path.read_text() + path.read_text().replace("second", "third"))
    report = recording.report()
    assert report["rows"][0]["function"] == "third"
    assert "reused-jit-address" in warnings_of(report)


def test_node(record_jit):
    recording = record_jit(need("node"), "--no-concurrent-recompilation", WORKLOADS / "hot_loop.js")
    top = recording.report("cpu", "line")["rows"][0]
    assert (top["function"], top["file"], top["line"]) == (
        "step", str(WORKLOADS / "hot_helper.js"), line_of("hot_helper.js", "hot line"))
    assert "hotLoop" in recording.functions()
    assert "--jit" not in warnings_of(recording.report()).get("unnamed-code", "")
    own = recording.report("cpu", "function", "--user-code", "--focus", "^driver$")["rows"]
    assert {row["module"] for row in own if row["self"] and row["function"] != "[profiler]"} == {
        "[jit]"}
    assert share_of(recording.stacks(), "step", lambda f: is_whole(f) and "driver" in f) >= 0.95


def test_java(record_jit, tmp_path):
    run([need("javac"), "-d", tmp_path, WORKLOADS / "HotLoop.java"])
    recording = record_jit(need("java"), "-cp", tmp_path, "HotLoop")
    assert "HotLoop.hotLoop" in recording.report()["rows"][0]["function"]
    assert share_of(recording.stacks(), "HotLoop.hotLoop", is_whole) >= 0.95


@pytest.mark.slow
def test_julia(record_jit):
    recording = record_jit(need("julia"), "--startup-file=no", WORKLOADS / "hot_loop.jl")
    top = recording.report("cpu", "line", "--focus", "hot_loop", "--user-code")["rows"][0]
    assert (top["function"], top["line"]) == ("hot_loop", line_of("hot_loop.jl", "hot line"))
    stacks = recording.stacks()
    assert share_of(stacks, "hot_loop", is_whole) >= 0.95
    assert share_of(stacks, "dgemm_kernel", lambda f: is_whole(f) and "multiply_often" in f) >= 0.95


@pytest.mark.slow
def test_python(record_jit):
    working = [name for minor in range(12, 30) if shutil.which(name := f"python3.{minor}")
               and run([name, "--version"], status=None).returncode == 0]
    if not working:
        pytest.skip("Python 3.12 or later is not installed")
    recording = record_jit(working[0], WORKLOADS / "hot_loop.py")
    assert "hot_loop" in recording.functions() and "py::hot_loop" not in recording.functions()
    row = recording.functions("cpu", "--frames", "native")["py::hot_loop"]
    assert row["file"] == str(WORKLOADS / "hot_loop.py")
    assert row["total"] > recording.report()["total"] / 2
    assert share_of(recording.stacks(), "hot_loop", is_whole) >= 0.95
