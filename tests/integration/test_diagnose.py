"""Each exercise in workloads/diagnose is a slow program with its fix, and marks its slow lines."""

import csv
import io
import re
from pathlib import Path

import pytest
from harness import WORKLOADS, line_of, need, need_perf, profinj, run, share_tolerance

KINDS = {"stride": "stride", "chase": "pointer-chase", "refault": "refault", "churn": "churn",
         "growth": "growth", "untouched": "untouched", "kernel": "kernel", "waiting": "waiting"}
EXERCISES = sorted(path.name for path in (WORKLOADS / "diagnose").iterdir()
                   if path.name.split("_")[0] in KINDS)
HEALTHY_LOOPS = re.findall(r"LOOP\((?!name)(\w+)\)",
                           (WORKLOADS / "diagnose" / "healthy.c").read_text())
BUILDS = [("gcc", "-O2"), ("gcc", "-O3"), ("clang", "-O2"), ("clang", "-O3")]
# These run by default, in the first build.
QUICK = {"stride_blur.cc", "stride_transpose.c", "stride_particles.cc", "chase_list.c",
         "chase_map.cc", "chase_indexes.c", "refault_vector.cc", "churn_strings.cc",
         "churn_realloc.c", "growth_leak.c", "untouched_calloc.c", "kernel_read.c",
         "waiting_sleep.c", *HEALTHY_LOOPS}
# The metric in which a fix shows, where that is not CPU time.
GAINS = {"growth": "peak", "untouched": "untouched", "waiting": "wall"}
SHORTEST_WAIT_NS = 100e6  # that is a finding


@pytest.fixture
def program(build):
    def build_exercise(name, how=("gcc", "-O2"), *flags):
        compiler = {"gcc": "g++", "clang": "clang++"}[how[0]] if name.endswith(".cc") else how[0]
        return build(f"diagnose/{name}", how[1], "-lm", *flags, compiler=compiler)

    return build_exercise


def in_every_build(names):
    return [pytest.param(name, how, id=f"{name}-{''.join(how)}",
                         marks=[] if name in QUICK and how == BUILDS[0] else pytest.mark.slow)
            for how in BUILDS for name in names]


def kind_of(name):
    return KINDS[name.split("_")[0]]


def marked_lines(name, mark):
    lines = (WORKLOADS / "diagnose" / name).read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if f"// {mark}" in line]


def findings(recording, *arguments):
    """Without a wait that the machine's stalls explain, where the run has measured them."""
    return [finding for finding in recording.json("diagnose", *arguments)["findings"]
            if finding["kind"] != "waiting"
            or finding["waiting_ns"] - recording.stalled_ns >= SHORTEST_WAIT_NS]


def expected_finding(name, recording):
    """The exercise's own finding, which must be among the first two and on a marked line."""
    found = findings(recording)
    matches = [finding for finding in found[:2] if finding["kind"] == kind_of(name)]
    assert matches, found
    assert Path(matches[0]["file"]).name == name
    assert matches[0]["line"] in marked_lines(name, "SLOW"), matches[0]
    return matches[0]


@pytest.mark.parametrize("name, how", in_every_build(EXERCISES))
def test_slow_version_is_found_and_fixed_version_is_not(program, record, record_watched, name, how):
    finding = expected_finding(name, record(program(name, how), "slow"))
    if sites := marked_lines(name, "SITE"):
        assert finding["site_line"] in sites
    fixed = findings(record_watched(program(name, how), "fixed"))
    assert kind_of(name) not in [other["kind"] for other in fixed], fixed


@pytest.mark.slow
@pytest.mark.parametrize("name", EXERCISES)
def test_diff_shows_the_gain(program, record, name):
    metric = GAINS.get(kind_of(name), "cpu")
    mode = "wall" if metric == "wall" else "cpu,heap,faults"
    before = record(program(name), "slow", MODE=mode)
    after = record(program(name), "fixed", int(before.truth()["rounds"]), MODE=mode)
    totals = after.json("diff", "--metric", metric, before.path)["totals"]
    total = next(total for total in totals if total["name"] == metric)
    assert total["after"] < total["before"]
    # Wall time includes the wait for a CPU, which a busy machine makes long and uneven.
    assert total["significant"] or metric == "wall"


@pytest.mark.parametrize("loop, how", in_every_build(HEALTHY_LOOPS))
def test_healthy_loop_has_no_finding(program, record_watched, loop, how):
    assert findings(record_watched(program("healthy.c", how), loop)) == []


def test_dgemm_has_no_finding(program, record_watched):
    if not list(Path("/usr/lib").glob("*/libopenblas.so")):
        pytest.skip("OpenBLAS is not installed")
    binary = program("healthy_dgemm.c", ("gcc", "-O2"), "-lopenblas")
    assert findings(record_watched(binary, env={"OPENBLAS_NUM_THREADS": 1})) == []


def test_xz_has_no_stride_or_refault(record, tmp_path):
    (tmp_path / "input").write_bytes(Path(need("python3")).resolve().read_bytes()[:2 << 20])
    kinds = {finding["kind"] for finding in findings(record(need("xz"), "input"))}
    assert not kinds & {"stride", "refault"}


@pytest.mark.analyzer
@pytest.mark.parametrize("name, evidence", [
    ("stride_blur.cc", {"stride_bytes": 12000, "stride_source": "register",
                        "block_bytes": 24000000, "used_bytes": 8}),
    ("stride_matmul.c", {"stride_bytes": 8192, "stride_source": "constant", "struct": None}),
    ("stride_particles.cc", {"stride_bytes": 256, "used_bytes": 16, "struct": "Particle"}),
    ("stride_transpose.c", {"stride_bytes": 3072, "used_bytes": 1}),
    ("stride_rows.cc", {"stride_bytes": 4096, "stride_source": "rows", "used_bytes": 4}),
    ("stride_accounts.c", {"stride_bytes": 384, "used_bytes": 8, "struct": "account"}),
    ("stride_grid.c", {"stride_bytes": 128 * 128 * 8, "used_bytes": 8}),
    ("stride_search.c", {"stride_bytes": 512, "used_bytes": 1, "struct": "user"}),
    ("untouched_mmap.c", {"asked_bytes": 300 << 20}),
    ("kernel_read.c", {"call": "read"}),
    ("waiting_poll.c", {"call": "poll", "method": "inferred"}),
])
def test_evidence_is_what_the_source_says(program, record, name, evidence):
    finding = expected_finding(name, record(program(name), "slow"))
    assert {key: finding[key] for key in evidence} == evidence


@pytest.mark.analyzer
@pytest.mark.parametrize("settings", [{"MODE": "cpu"}, {"HEAP": "exact"}])
def test_chase_is_found_with_any_record_of_the_heap(program, record, settings):
    finding = expected_finding("chase_list.c", record(program("chase_list.c"), "slow", **settings))
    assert finding["blocks"] == (500000 if "HEAP" in settings else None)


@pytest.mark.slow
def test_two_loops_of_one_function_have_a_finding_each(program, record):
    found = findings(record(program("chase_phases.cc"), "slow"))
    filling, walking = sorted(each["line"] for each in found if each["kind"] == "pointer-chase")
    assert [filling] == marked_lines("chase_phases.cc", "SITE")
    assert walking in marked_lines("chase_phases.cc", "SLOW")[1:]


def test_unoptimised_list_shows_its_order(program, record, record_watched):
    binary = program("chase_list.c", ("gcc", "-O0"))
    assert expected_finding("chase_list.c", record(binary, "slow"))["far_share"] > 0.9
    assert findings(record_watched(binary, "fixed")) == []


def test_refault_is_found_without_perf(program, record):
    expected_finding("refault_malloc.c", record(program("refault_malloc.c"), "slow", PERF="off"))


def test_sampled_event_is_evidence(program, record):
    need_perf()
    recording = record(program("stride_matmul.c"), "slow", EVENT="cpu-clock")
    finding = expected_finding("stride_matmul.c", recording)
    assert finding["event"] == "cpu-clock"
    assert finding["event_share"] > 0.5


def test_refault_counts_each_buffer(program, record):
    recording = record(program("refault_malloc.c"), "slow")
    finding = expected_finding("refault_malloc.c", recording)
    assert finding["size_bytes"] == 36 << 20
    assert finding["times"] == recording.truth()["rounds"]
    assert finding["fault_share"] > 0.9


def test_number_of_chased_blocks_is_estimated(program, record):
    blocks, size = 500000, 56
    finding = expected_finding("chase_list.c", record(program("chase_list.c"), "slow"))
    sampled = blocks * size / (512 << 10)
    assert finding["blocks"] == pytest.approx(blocks, rel=4.5 / sampled ** 0.5)


@pytest.mark.parametrize("name", [name for name in EXERCISES if kind_of(name) == "waiting"])
def test_wall_mode_measures_the_wait(program, record, name):
    finding = expected_finding(name, record(program(name), "slow", MODE="cpu,wall"))
    assert finding["method"] == "measured"


@pytest.mark.parametrize("mode", ["cpu", "wall"])
def test_an_unrolled_sleep_is_blamed_and_not_the_idle_workers(build, record, mode):
    source = "diagnose/idle_pool.c"
    (finding,) = findings(record(build(source), MODE=mode))
    assert (finding["kind"], finding["line"]) == ("waiting", line_of(source, "the wait"))


def test_waits_that_are_spread_over_lines_are_found(program, record_watched):
    recording = record_watched(program("spread_waits.c"), MODE="wall")
    lines = sorted(finding["line"] for finding in recording.json("diagnose")["findings"])
    marked = marked_lines("spread_waits.c", "SLOW")
    if set(lines) < set(marked) and lines and recording.stalled_ns > 50e6:
        pytest.skip("the machine stalled, and the sampler may have missed a wait")
    assert lines == marked


def test_idle_thread_is_no_finding_in_wall_mode(program, record_watched):
    assert findings(record_watched(program("healthy.c"), "joined_worker", MODE="cpu,wall")) == []


@pytest.mark.analyzer
def test_cpu_owners_splits_one_loop_between_its_blocks(program, record):
    recording = record(program("owners.c"))
    report = recording.report("cpu-owners", "function", "--no-inline")
    assert report["total"] == pytest.approx(recording.report("cpu")["total"], rel=1e-6)
    seen = {row["function"]: row["self"] for row in report["rows"]}
    truth = recording.truth()
    share = truth["make_busy"] / sum(truth.values())
    owned = seen["make_busy"] + seen["make_quiet"]
    # Registers are kept for about 16 samples in each doubling, and the last doublings weigh most.
    assert seen["make_busy"] / owned == pytest.approx(share, abs=share_tolerance(share, 24))
    rows = recording.json("memory", "--no-inline")["rows"]
    assert {row["function"]: row["cpu_owners"] for row in rows}["make_busy"] == seen["make_busy"]
    part = sum(truth.values()) / report["total"]
    assert owned / report["total"] == pytest.approx(
        part, abs=share_tolerance(part, report["samples"]))


@pytest.mark.analyzer
def test_every_format_and_the_overview_show_the_finding(program, record):
    recording = record(program("stride_particles.cc"), "slow")
    line = line_of("diagnose/stride_particles.cc", "// SLOW")
    assert recording.text("diagnose").startswith(f"1. stride_particles.cc:{line}  simulate")
    assert f"stride_particles.cc:{line}" in recording.text("report")
    first = next(csv.DictReader(io.StringIO(recording.text("diagnose", "--format", "csv"))))
    assert (first["kind"], first["line"]) == ("stride", str(line))
    assert findings(recording, "--ignore", "simulate") == []


@pytest.mark.analyzer
def test_says_when_nothing_stands_out_and_what_was_not_checked(program, record_watched):
    recording = record_watched(program("healthy.c"), "arithmetic", MODE="cpu")
    if findings(recording) != recording.json("diagnose")["findings"]:
        pytest.skip("the machine stalled for much of the run, which looks like waiting")
    text = recording.text("diagnose")
    assert text.startswith("Nothing stands out")
    assert "PROFINJ_MODE lacked heap" in text


@pytest.mark.analyzer
def test_missing_binary_gives_no_loop_finding(program, record, tmp_path):
    copy = tmp_path / "gone"
    run(["cp", program("stride_blur.cc"), copy])
    recording = record(copy, "slow")
    copy.unlink()
    result = profinj("diagnose", recording.path, env={"XDG_CACHE_HOME": tmp_path / "cache"})
    assert "(stride)" not in result.stdout
    assert "gone" in result.stderr
