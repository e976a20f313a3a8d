"""`profinj jit`."""

import os
import re

import pytest
from harness import WORKLOADS, need, profinj

TOLERANCE_NS = 20e6  # two of the longest kernel ticks


def by_name(report):
    return {row["function"]: row for row in report["rows"]}


@pytest.mark.analyzer
def test_time_is_split_and_compilation_estimated(build, record):
    recording = record(build("tiny_jit.c"), "dump", "slowly")
    report = recording.json("jit")
    assert report["compiler_ns"] == pytest.approx(200e6, abs=2 * TOLERANCE_NS)
    assert report["generated_ns"] == pytest.approx(300e6, abs=2 * TOLERANCE_NS)
    assert report["total_ns"] == pytest.approx(
        report["compiler_ns"] + report["generated_ns"] + report["rest_ns"], abs=3)
    first, second = report["rows"]
    for row, name, compile_ns, run_ns in ((first, "first", 150e6, 100e6),
                                          (second, "second", 50e6, 200e6)):
        assert (row["function"], row["versions"], row["size"]) == (name, 1, 11)
        assert row["compile_estimate_ns"] == pytest.approx(compile_ns, abs=TOLERANCE_NS)
        assert row["run_ns"] == pytest.approx(run_ns, abs=TOLERANCE_NS)
    assert 150e6 < first["first_ns"] < second["first_ns"] - 150e6
    assert "estimate" in recording.text("jit")
    for order in ("run", "self", "total"):
        assert recording.json("jit", "--sort", order)["rows"][0]["function"] == "second"

    other = recording.json("jit", "--compiler", "^no_such$")
    assert other["compiler_ns"] == 0 and "no-compiler" in str(other["warnings"])
    profinj("jit", "--compiler", "(", recording.path, status=2)


def test_perf_map_gives_no_compile_times(build, record):
    recording = record(build("tiny_jit.c"), "map")
    report = recording.json("jit")
    os.unlink(f"/tmp/perf-{recording.truth()['pid']:.0f}.map")
    second = by_name(report)["second"]
    assert second["run_ns"] == pytest.approx(200e6, abs=TOLERANCE_NS)
    assert second["compile_estimate_ns"] is None and second["first_ns"] is None
    assert "no-load-times" in str(report["warnings"])


def test_run_without_generated_code_says_how_to_get_it(record):
    assert "record --jit" in profinj("jit", record("true").path).stderr


@pytest.mark.slow
def test_julia_ranks_the_slow_compilation_first(record, tmp_path):
    recording = record(need("julia"), "--startup-file=no", "--trace-compile=stderr",
                       "--trace-compile-timing", WORKLOADS / "measuring" / "one_slow_compile.jl",
                       env={"ENABLE_JITPROFILING": 1, "JITDUMPDIR": tmp_path})
    timings = re.findall(r"#= +([\d.]+) ms =# precompile\((.*)\)", recording.stderr)
    milliseconds, slowest = max((float(time), name) for time, name in timings)
    assert "unrolled" in slowest
    top = recording.json("jit")["rows"][0]
    # Julia's figure is elapsed time, which the estimate of CPU time cannot exceed.
    assert top["function"] == "unrolled" and top["compile_estimate_ns"] < 1.1e6 * milliseconds
    assert recording.json("jit", "--sort", "run")["rows"][0]["function"] == "hot"
