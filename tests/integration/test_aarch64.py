"""What is particular to aarch64. `scripts/test-systems aarch64` runs these under emulation."""

import json
import os
from pathlib import Path

import pytest
from chains import warnings_of
from harness import WORKLOADS, line_of, need, run, share_tolerance

pytestmark = pytest.mark.skipif("TEST_MACHINE" not in os.environ,
                                reason="it needs the virtual machine of scripts/test-systems")

BUILDS = {
    "plain": [],
    "no-frame-pointers": ["-fomit-frame-pointer"],
    "signed": ["-mbranch-protection=standard"],
    "signed-no-frame-pointers": ["-mbranch-protection=standard", "-fomit-frame-pointer"],
    "signed-no-tables": ["-mbranch-protection=standard", "-fno-asynchronous-unwind-tables",
                         "-fno-unwind-tables"],
}
CHAIN = ["main", "calls", "large_frame", "small_frame", "leaf"]


def share_of(stacks, holds):
    stacks = [(frames, weight) for frames, weight in stacks
              if frames[-1] not in ("[startup]", "[profiler]", "[unsampled]")]
    share = sum(weight for frames, weight in stacks if holds(frames)) / sum(w for _, w in stacks)
    print(f"{share:.2%} of {len(stacks)} stacks")
    return share


def is_whole(frames):
    return frames[0] != "[truncated]"


@pytest.mark.parametrize("how", BUILDS)
def test_link_register_in_leaves_prologues_and_signal_frames(build, record, how):
    recording = record(build("aarch64.c", *BUILDS[how]), "calls", HZ=1000, HEAP="exact")
    stacks = recording.stacks() + recording.stacks("allocs")
    chains = [[name for name in frames if name in CHAIN]
              for frames, _ in stacks if is_whole(frames)]
    assert CHAIN in chains and all(chain == CHAIN[:len(chain)] for chain in chains)
    handled = [pair for pair in recording.stacks("allocs") if pair[0][-1] == "in_handler"]
    assert any("leaf" in frames for frames, _ in handled)
    if "tables" in how:
        # At 2 of the loop's 32 instructions, the size of the large frame is in a register.
        cut = 2 / 32
        assert share_of(recording.stacks(), is_whole) >= 1 - cut - share_tolerance(cut, 60)
    else:
        assert share_of(recording.stacks(), is_whole) == 1
        assert sum(count for frames, count in handled if "calls" in frames) == 60
        sampling = recording.json("info")["sampling"]
        assert sampling["recovered_stacks"] <= 0.05 * sampling["whole_stacks"]


@pytest.mark.parametrize("how", ["plain", "signed-no-frame-pointers"])
def test_wait_in_a_leaf_has_its_caller_and_its_system_call(build, record, how):
    recording = record(build("aarch64.c", *BUILDS[how]), "waits", MODE="wall")
    expected = ["main", "waits", "wait_in_leaf", "syscall", "[waiting: futex]"]
    assert sum(ns for frames, ns in recording.stacks("wall") if frames[-5:] == expected) > 190e6
    row = recording.report("wall", "line", "--user-code")["rows"][0]
    assert row["line"] == line_of("aarch64.c", "/* waits */")


def test_lazy_binding_has_its_caller_once(build, record):
    stacks = record(build("aarch64.c", "-Wl,-z,lazy"), "calls_lazily", HZ=1000,
                    env={"LD_BIND_NOT": 1}).stacks()
    assert share_of(stacks, lambda frames: frames[-1].startswith(("ld-linux", "_dl_"))) > 0.5
    assert share_of(stacks, lambda frames: is_whole(frames)
                    and frames.count("calls_lazily") == 1) >= 0.95


@pytest.mark.parametrize("how", ["plain", "no-frame-pointers"])
def test_each_instruction_of_the_plt_header_has_its_caller(build, record, how):
    stacks = record(build("aarch64.c", *BUILDS[how]), "calls_plt_header", HZ=1000).stacks()
    assert share_of(stacks, is_whole) == 1
    assert share_of(stacks, lambda frames: frames[-3:-1] == ["main", "calls_plt_header"]) > 0.5


def test_signal_frame_with_wide_vectors_is_moved_whole(build, record):
    command = [build("aarch64.c"), "keeps_wide_vectors"]
    output = record(*command).stdout
    assert output == run(command).stdout
    assert [line.split(" = ")[1] for line in output.splitlines()] == ["1", str(32 * 33 // 2), "1"]


def test_region_is_timed_by_single_counts(build, record):
    """QEMU's counter has a period of 16 ns, and each instruction takes 4 ns."""
    (region,) = record(build("aarch64.c"), "times_short_region").json("regions")["rows"]
    assert region["calls"] == 1000
    assert abs(region["median_ns"] - 25 * 4) <= 3 * 16


@pytest.mark.parametrize("perf", ["on", "off"])
def test_sqlite(record, perf):
    query = ("create table t as with recursive n(i) as (select 1 union all select i + 1 from n "
             "limit 25000) select i, hex(i * 7919 % 10007) h from n; create index x on t(h);"
             "select count(distinct h) from t")
    recording = record(need("sqlite3"), ":memory:", query, HZ=1000, PERF=perf)
    assert recording.stdout == "10007\n"
    assert share_of(recording.stacks(), is_whole) >= 0.99
    assert share_of(recording.stacks(), lambda frames: "sqlite3_step" in frames) > 0.8


@pytest.mark.parametrize("perf", ["on", "off"])
def test_python(record, tmp_path, perf):
    script = tmp_path / "script.py"
    script.write_text("def inner(n):\n    return sorted(str(i * i) for i in range(n))\n"
                      "def outer():\n    for _ in range(100):\n        inner(1000)\nouter()\n")
    stacks = record(need("python3"), "-S", script, HZ=1000, PERF=perf).stacks()
    assert share_of(stacks, is_whole) >= 0.99
    assert share_of(stacks, lambda frames: "outer" in frames and "inner" in frames) > 0.7


@pytest.mark.parametrize("core", ["ARMV8", "NEOVERSEN1"])
def test_dgemm(build, record, core):
    recording = record(build("dgemm.c", "-lopenblas"), 300, MODE="cpu", HZ=1000,
                       env={"OPENBLAS_NUM_THREADS": 1, "OPENBLAS_CORETYPE": core})
    stacks = recording.stacks()
    assert share_of(stacks, is_whole) >= 0.95
    for frames, _ in stacks:
        if is_whole(frames) and "dgemm_kernel" in frames[-1]:
            assert frames[-5:-2] == ["main", "multiply", "cblas_dgemm"]
    assert share_of(stacks, lambda frames: "cblas_dgemm" in frames) >= 0.9


def test_instructions_and_stubs_are_named(build, record):
    recording = record(build("aarch64.c", *BUILDS["signed"]), "calls", HZ=1000)
    listing = recording.text("annotate", "--asm", "--context", "99", "in_handler")
    assert "paciasp" in listing and "stp x29, x30, [sp" in listing
    assert "malloc@plt" in listing


@pytest.mark.parametrize("name, kind", [("stride_transpose.c", "stride"),
                                        ("stride_particles.cc", "stride"),
                                        ("chase_list.c", "pointer-chase")])
def test_loop_findings(build, record, name, kind):
    program = build(f"diagnose/{name}", "-lm")
    source = (WORKLOADS / "diagnose" / name).read_text().splitlines()
    findings = record(program, "slow").json("diagnose")["findings"]
    found = [finding for finding in findings if finding["kind"] == kind]
    assert found and "// SLOW" in source[found[0]["line"] - 1], findings
    findings = record(program, "fixed").json("diagnose")["findings"]
    assert kind not in [finding["kind"] for finding in findings]


def test_diagnose_says_that_it_cannot_check_sve_loops(build, record):
    program = build("aarch64.c")
    assert "SVE" in warnings_of(record(program, "sums_with_sve").json("diagnose"))["unchecked-code"]
    assert "unchecked-code" not in warnings_of(record(program, "calls").json("diagnose"))


@pytest.mark.parametrize("library", ["libc.so.6", "libstdc++.so.6"])
def test_the_analysis_agrees_with_the_compilers_tables(library):
    program = Path(os.environ["TEST_CROSS_BUILD"]) / "tests/bench/check_analysis"
    counts = json.loads(run([program, "-n", 53, library]).stdout)
    print(counts)
    total = sum(count for name, count in counts.items() if name != "library")
    assert counts["agrees"] > 0.85 * total
    assert counts["wrong"] < 0.001 * total


def test_main_job(build):
    """With the installed analyzer for aarch64, as a user without perf events."""
    if not (Path(os.environ["TEST_MACHINE"]) / "root/usr/local/bin/profinj").exists():
        pytest.skip("the virtual machine has no analyzer")
    program = build("../systems/hot_line.c")
    job = (f"cp {program} /usr/local/bin && su nobody -c 'PATH=/usr/local/bin:$PATH "
           "SQLITE_ROWS=100000 /checks/main-job /usr/local/lib/libprofinj.so'")
    print(run([need("busybox"), "sh", "-c", job]).stdout)
