"""Stacks reach their root, through the right callers."""

import json
from pathlib import Path

import pytest
from harness import BUILD, WORKLOADS, need, run, share_tolerance

LIBRARIES = ("-lopenblas", "-lgmp", "-lcrypto", "-ljpeg")
BLAS = ["dgemm", "sgemm", "zgemm", "dtrsm", "dgemv", "ddot"]
CORE_TYPES = {"Prescott": "pni", "Nehalem": "sse4_2", "Sandybridge": "avx", "Haswell": "avx2",
              "Zen": "avx2", "SkylakeX": "avx512vl"}


def sampled(stacks):
    return [(frames, weight) for frames, weight in stacks
            if frames[-1] not in ("[startup]", "[profiler]")]


def profilers_time(recording):
    """The first walks through new code are slow, and the program's clock includes them."""
    return sum(weight for frames, weight in recording.stacks() if frames[-1] == "[profiler]")


def run_kernels(build, record, milliseconds, kernels, core_type=None):
    env = {"OPENBLAS_NUM_THREADS": 1}
    if core_type:
        if CORE_TYPES[core_type] not in Path("/proc/cpuinfo").read_text().split():
            pytest.skip(f"this processor cannot run OpenBLAS's kernels for {core_type}")
        env["OPENBLAS_CORETYPE"] = core_type
    return record(build("foreign_kernels.c", *LIBRARIES), milliseconds, *kernels, MODE="cpu",
                  HZ=1000, env=env)


def check_callers(recording, share):
    """Each kernel's time must stand under its own caller, and that under main."""
    stacks, truth = sampled(recording.stacks()), recording.truth()
    total = sum(weight for _, weight in stacks)
    assert truth
    assert sum(weight for frames, weight in stacks if frames[0] == "_start") >= share * total
    for frames, _ in stacks:
        if frames[0] == "_start" and any(name.startswith("via_") for name in frames):
            assert frames[frames.index("main") + 1].startswith("via_")
    own = profilers_time(recording)
    for kernel, used in truth.items():
        found = sum(weight for frames, weight in stacks if f"via_{kernel}" in frames)
        # Time that perf's clock missed is held back for up to four ticks, and can change phase.
        slack = 20e6 + (1 - share) * used
        assert used - own - slack < found < used + slack, kernel


@pytest.mark.parametrize("core_type", CORE_TYPES)
def test_openblas(build, record, core_type):
    check_callers(run_kernels(build, record, 200, BLAS, core_type), 0.99)


@pytest.mark.parametrize("kernels, share", [(["multiply", "power", "small_numbers"], 0.99),
                                            (["digests", "ciphers", "public_keys"], 0.99),
                                            (["jpeg"], 0.95)], ids=["gmp", "libcrypto", "libjpeg"])
def test_assembly_libraries(build, record, kernels, share):
    check_callers(run_kernels(build, record, 1200 // len(kernels), kernels), share)


def test_equal_callers_in_c_and_in_dgemm_read_the_same(build, record):
    recording = run_kernels(build, record, 800, ["plain", "dgemm"], "Nehalem")
    rows, truth = recording.functions(), recording.truth()
    share = rows["via_dgemm"]["total"] / (rows["via_dgemm"]["total"] + rows["via_plain"]["total"])
    total, own = sum(truth.values()), profilers_time(recording)
    assert (truth["dgemm"] - own) / total - 0.02 < share < truth["dgemm"] / (total - own) + 0.02


@pytest.mark.parametrize("levels, depth", [(3000, 1024), (100, 16), (200000, 1024)])
def test_a_deep_stack_keeps_both_ends(build, record, levels, depth):
    stacks = record(build("deep_stack.c"), levels, MODE="cpu", DEPTH=depth).stacks()
    deep = [(frames, weight) for frames, weight in stacks if "bottom" in frames]
    for frames, _ in deep:
        assert frames[0] == "_start" and frames.count("[skipped]") == 1
        assert frames[frames.index("bottom") - 1] == "descend"
    first, second = (sum(weight for frames, weight in deep if name in frames)
                     for name in ("first", "second"))
    assert first / (first + second) == pytest.approx(0.5, abs=share_tolerance(0.5, 50))


def test_samples_between_slow_walks_keep_a_stack_when_modules_are_unloaded(build, record):
    library = build("deep_unloads.c", "-DAS_LIBRARY", "-shared", "-fPIC")
    recording = record(build("deep_unloads.c", "-ldl"), library, MODE="cpu", DEPTH=65536, HZ=2000)
    report = recording.report()
    unsampled = sum(row["self"] for row in report["rows"] if row["function"] == "[unsampled]")
    assert unsampled < 0.1 * report["total"]


def test_stacks_end_at_every_kind_of_root(build, record):
    library = build("stack_roots.c", "-DAS_LIBRARY", "-shared", "-fPIC")
    recording = record(build("stack_roots.c", "-Wl,--no-as-needed", library), HEAP="exact")
    stacks = recording.stacks() + recording.stacks("allocs")
    assert not [frames for frames, _ in stacks if frames[0] == "[truncated]"]
    for function, under in {"in_handler": "main", "in_vdso": "main", "in_destructor": "_start",
                            "in_context": None, "in_thread": None,
                            "in_library_constructor": None}.items():
        found = [frames for frames, _ in stacks if function in frames]
        assert found and all(under is None or under in frames for frames in found), function


@pytest.mark.parametrize("flags", [["-O2"], ["-O0"], ["-Os"], ["-O2", "-fno-omit-frame-pointer"]],
                         ids=" ".join)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_program_without_tables_that_never_returns(build, record, compiler, flags):
    """With clang -Os the stacks are cut, as docs/unwinding.md says, but get no false caller."""
    program = build("no_tables.c", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", *flags,
                    compiler=compiler)
    recording = record(program, HEAP="exact")
    chain = ["main", "serve", "handle"]
    for stacks in (sampled(recording.stacks()), recording.stacks("allocs")):
        right = sum(weight for frames, weight in stacks if frames[0] == "_start"
                    and "main" in frames and frames[frames.index("main"):][:3] == chain)
        if (compiler, flags) == ("clang", ["-Os"]):
            right += sum(weight for frames, weight in stacks
                         if frames[:2] == ["[truncated]", "handle"])
        assert right >= 0.97 * sum(weight for _, weight in stacks) > 0


@pytest.mark.parametrize("command, limit", [
    (["node", WORKLOADS / "hot_loop.js"], 0.05),
    (["node", "--jitless", WORKLOADS / "hot_loop.js"], 0.05),
    pytest.param(["java", WORKLOADS / "HotLoop.java"], 0.1, marks=pytest.mark.slow),
], ids=["node", "node-interpreter", "java"])
def test_generated_code_reaches_the_root(record, command, limit):
    """Java's limit is the 5% that docs/unwinding.md gives, plus the error of one short run."""
    stacks = sampled(record(need(command[0]), *command[1:], MODE="cpu").stacks())
    cut = sum(weight for frames, weight in stacks if frames[0] == "[truncated]")
    assert cut < limit * sum(weight for _, weight in stacks)


@pytest.mark.parametrize("library", ["libstdc++.so.6", "libsqlite3.so.0", "libdw.so.1"])
def test_the_analysis_agrees_with_the_compilers_tables(library):
    output = run([BUILD / "tests" / "bench" / "check_analysis", "-n", 11, library]).stdout
    counts = json.loads(output)
    total = sum(count for name, count in counts.items() if name != "library")
    assert counts["agrees"] > 0.85 * total
    assert counts["wrong"] < 0.001 * total
