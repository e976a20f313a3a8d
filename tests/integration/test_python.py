"""Python frames, small objects and the GIL: on Debian's Python, and as slow tests on the others."""

import math
import re
import signal

import pytest
from chains import warnings_of
from harness import ROOT, WORKLOADS, line_of, need, run, share_tolerance

SCRIPTS = WORKLOADS / "python"
DEBIAN = "/usr/bin/python3"


@pytest.fixture(params=[DEBIAN, *(pytest.param(f"python3.{minor}", marks=pytest.mark.slow)
                                  for minor in range(9, 15))])
def python(request):
    return need(request.param)


def config(python, name):
    return run([python, "-c", f"import sysconfig; print(sysconfig.get_config_var({name!r}))"]
               ).stdout.strip()


def lines(recording, metric, script, *arguments):
    """The rows of a report for one script, by line."""
    rows = recording.report(metric, "line", *arguments)["rows"]
    return {row["line"]: row for row in rows if row["file"] == str(SCRIPTS / script)}


def line(script, mark):
    return line_of(f"python/{script}", mark)


def stacks_with(recording, name, *arguments, metric="cpu"):
    """The stacks that have this frame, without the places that tell namesakes apart."""
    stacks = [([re.sub(r" [(\[].*", "", frame) for frame in frames], weight)
              for frames, weight in recording.stacks(metric, *arguments)]
    return [(frames, weight) for frames, weight in stacks if name in frames]


def heaviest(recording, name, *arguments, metric="cpu"):
    stacks = stacks_with(recording, name, *arguments, metric=metric)
    return max(stacks, key=lambda stack: stack[1])[0]


def test_layouts_agree_with_the_headers(python, tmp_path):
    include = config(python, "INCLUDEPY")
    run([need("gcc"), "-xc", SCRIPTS / "layout.c.in", f"-I{ROOT}", f"-I{include}",
         f"-I{include}/internal", f"-I{include}/internal/mimalloc", "-o", tmp_path / "layout"])
    assert run([tmp_path / "layout"]).stdout == "checked\n"


def test_each_shape_of_call_has_its_name_line_and_share(python, record):
    recording = record(python, SCRIPTS / "shapes.py", HZ=1000)
    truth, functions = recording.truth(), recording.functions()
    by_line = lines(recording, "cpu", "shapes.py")
    samples = functions["spin"]["samples"]
    for name, mark in [("Table.Größe.load", "method line"), ("numbers", "generator line"),
                       ("fetch", "coroutine line"), ("sort.<locals>.compare", "callback line")]:
        row = by_line[line("shapes.py", mark)]
        assert (row["function"], row["module"]) == (name, "[python]")
        share = truth[name] / sum(truth.values())
        assert row["total"] / functions["spin"]["total"] == pytest.approx(
            share, abs=share_tolerance(share, samples))
    assert max(by_line.values(), key=lambda row: row["self"])["line"] == line(
        "shapes.py", "spinning line")

    assert heaviest(recording, "numbers")[-5:] == ["<module>", "main", "relay", "numbers", "spin"]
    assert heaviest(recording, "fetch")[-3:] == ["serve", "fetch", "spin"]
    callback = heaviest(recording, "sort.<locals>.compare")
    between = callback[callback.index("sort"):callback.index("sort.<locals>.compare")]
    assert any("qsort" in frame for frame in between)
    # zlib runs without the GIL.
    released = lines(recording, "cpu", "shapes.py", "--focus", "^deflate$", "--user-code")
    assert [number for number, row in released.items() if row["self"]] == [
        line("shapes.py", "compress line")]


@pytest.mark.analyzer
def test_frames_chooses_the_kind_and_keeps_the_total(record):
    recording = record(DEBIAN, SCRIPTS / "shapes.py")
    mixed, script, native = (recording.report("cpu", "function", "--frames", kind)
                             for kind in ("mixed", "script", "native"))
    assert mixed == recording.report() and mixed["total"] == script["total"] == native["total"]
    assert mixed["rows"][0]["function"] == script["rows"][0]["function"] == "spin"
    assert {row["module"] for row in script["rows"]} <= {"[python]", None}
    assert "[python]" not in {row["module"] for row in native["rows"]}
    assert "_PyEval_EvalFrameDefault" in {row["function"] for row in native["rows"]}
    assert "_PyEval_EvalFrameDefault" not in heaviest(recording, "spin")

    assert f"shapes.py:{line('shapes.py', 'spinning line')}" in recording.text("report")
    assert "(spinning line)" in recording.text("annotate")
    assert "-g" not in warnings_of(mixed).get("no-debug-info", "").split()
    own = recording.report("cpu", "line", "--user-code", "--focus", "asyncio|serve")["rows"]
    assert {row["file"] for row in own if row["self"] and row["function"] != "[profiler]"} == {
        str(SCRIPTS / "shapes.py")}


@pytest.mark.parametrize("variables", [{}, {"PYTHONMALLOC": "pymalloc"}, {"PYTHONDEVMODE": 1},
                                       {"PYTHONMALLOC": "malloc"}], ids=str)
def test_small_objects_are_counted_once(python, record, variables):
    period = 65536
    recording = record(python, SCRIPTS / "memory.py", 50000, HEAP=period, env=variables)
    small, large = recording.truth()["small"], recording.truth()["large"]
    kept, dropped, block = (line("memory.py", f"{mark} line")
                            for mark in ("kept", "dropped", "large"))
    expected = pytest.approx(small, abs=4.5 * math.sqrt(small * period))
    allocated, peak = (lines(recording, metric, "memory.py") for metric in ("alloc", "peak"))
    assert allocated[kept]["self"] == expected and allocated[dropped]["self"] == expected
    assert peak[kept]["self"] == expected and dropped not in peak
    assert peak[block]["self"] == pytest.approx(large, abs=100)
    assert kept not in lines(recording, "mapped", "memory.py")


def test_exact_mode_and_faults(python, record):
    recording = record(python, "-S", SCRIPTS / "memory.py", 5000, HEAP="exact", FAULTS="exact")
    peak = lines(recording, "peak", "memory.py")
    assert peak[line("memory.py", "kept line")]["self"] == recording.truth()["small"]
    if "fault-method" not in warnings_of(recording.report("faults")):
        faults = lines(recording, "faults", "memory.py", "--user-code")
        assert faults[line("memory.py", "large line")]["self"] > 0


def test_frames_are_read_without_the_gil_and_during_finalization(python, record):
    recording = record(python, SCRIPTS / "released.py", HEAP="exact")
    kept = stacks_with(recording, "keep", metric="peak")
    assert sum(weight for frames, weight in kept if frames.count("descend") == 301) >= 200 * 10000
    assert lines(recording, "peak", "released.py")[line("released.py", "kept line")]["total"] >= 2e6


def test_waits_have_their_line_and_the_gil_its_name(python, record):
    recording = record(python, SCRIPTS / "waits.py", MODE="wall")
    assert lines(recording, "wall", "waits.py")[line("waits.py", "sleeping line")]["total"] > 3e8
    stacks = recording.stacks("wall")
    for_gil = sum(weight for frames, weight in stacks
                  if frames[-1] == "[waiting: for the GIL]" and "compute" in frames)
    # While the first thread to finish computes for 0.2 s, the other can only wait.
    assert for_gil > 1e8
    assert "GIL" not in heaviest(recording, "nap", metric="wall")[-1]


def test_names_survive_reuse_and_a_kill(python, record):
    recording = record(python, SCRIPTS / "reuse.py", status=-signal.SIGKILL)
    assert recording.truth()["addresses"] < 20
    rows = recording.report("alloc", "line")["rows"]
    assert {(row["function"], row["file"], row["line"], round(row["self"] / 2**20))
            for row in rows if row["function"].startswith("job_")} == {
        (f"job_{number}", f"/jobs/{number}.py", number + 2, 1) for number in range(10, 50)}


def test_deep_stacks_keep_both_ends_and_long_functions_their_lines(python, record):
    whole = record(python, SCRIPTS / "depth.py", 900)
    frames = heaviest(whole, "descend", "--frames", "script", metric="alloc")
    assert frames == ["<module>", "start"] + ["descend"] * 900
    top = whole.report("alloc", "line", "--min-percent", "1")["rows"]
    assert any((row["file"], row["line"]) == ("/long.py", 5002) and row["self"] >= 2 << 20
               for row in top)
    cut = record(python, SCRIPTS / "depth.py", 900, DEPTH=200)
    assert heaviest(cut, "descend", "--frames", "script", metric="alloc") == (
        ["<module>", "start"] + ["descend"] * 98 + ["[skipped]"] + ["descend"] * 100)


def test_children_of_multiprocessing(python, record):
    recording = record(python, WORKLOADS / "runtimes" / "pool.py", HEAP="64K")
    rows = recording.report("alloc", "process", "--focus", "^digits$")["rows"]
    assert len(rows) >= 3  # at least one worker for each way of starting them
    assert "[unknown script]" not in recording.functions("alloc")


@pytest.fixture(params=["linked", "dlopen"])
def record_embedded(request, python, build, record):
    """Records a workload that is linked with libpython, or takes its path as the last argument."""
    directory = config(python, "LIBDIR")
    library = f"{directory}/libpython{config(python, 'LDVERSION')}.so"
    is_linked = request.param == "linked"
    flags = ["-Wl,--no-as-needed", library, f"-Wl,-rpath,{directory}"] if is_linked else []

    def record_workload(source, argument, **settings):
        return record(build(source, "-ldl", "-rdynamic", *flags), argument,
                      *([] if is_linked else [library]), **settings,
                      env={"PYTHONHOME": config(python, "base"), "PYTHONUTF8": 1,
                           "PYTHONIOENCODING": "utf-8"})

    return record_workload


def test_embedded(record_embedded):
    recording = record_embedded("python/embed.c", SCRIPTS / "shapes.py")
    assert heaviest(recording, "numbers")[-6:] == [
        "run_script", "<module>", "main", "relay", "numbers", "spin"]


@pytest.mark.parametrize("when, settings", [
    ("outside", {"HEAP": "64K"}), ("inside", {"HEAP": "64K"}),
    ("inside", {"MODE": "cpu", "HZ": 10000}), ("outside", {"MODE": "wall"})], ids=str)
def test_a_lent_state_is_safe_and_its_frames_are_not_the_lenders(python, record_embedded, when,
                                                                 settings):
    recording = record_embedded("python/lend.c", when, **settings)
    stacks = stacks_with(recording, "lend", metric=settings.get("MODE", "alloc"))
    assert stacks
    # 3.9 keeps nothing that tells which thread runs a frame.
    if config(python, "VERSION") != "3.9":
        assert not [frames for frames, _ in stacks if "descend" in frames]


def test_off_leaves_the_interpreter_alone(record):
    recording = record(DEBIAN, SCRIPTS / "memory.py", 50000, INTERPRETERS="off")
    assert "[python]" not in {row["module"] for row in recording.report("alloc")["rows"]}
    assert recording.report("mapped")["total"] >= recording.truth()["small"]


def test_marks_of_the_manual_work_with_and_without_the_library(record, tmp_path):
    (marks,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.S)
    script = tmp_path / "marks.py"
    script.write_text(marks + """
import time
for name in ["nap", "pan", "nap"]:
    with region(name):
        time.sleep(0.01)
print("ns", measure("sleep", lambda: time.sleep(0.001)))
""")
    assert run([DEBIAN, script]).stdout == "ns -1\n"
    recording = record(DEBIAN, script)
    assert recording.truth()["ns"] >= 1e6
    rows = {row["name"]: row for row in recording.json("regions")["rows"]}
    assert (rows["nap"]["calls"], rows["pan"]["calls"]) == (2, 1)


@pytest.mark.analyzer
def test_an_interpreter_that_cannot_be_read_is_named_once(record):
    report = record(need("perl"), "-e", "$x += $_ for 1..5e6").report()
    assert [warning["code"] for warning in report["warnings"]].count("unread-runtime") == 1
    assert "Perl" in warnings_of(report)["unread-runtime"]


@pytest.mark.slow
def test_free_threaded_build_gets_one_message(record):
    recording = record(need("python3.14t"), WORKLOADS / "hot_loop.py")
    (message,) = recording.stderr.splitlines()
    assert "free-threaded" in message
    assert "_PyEval_EvalFrameDefault" in recording.functions()
