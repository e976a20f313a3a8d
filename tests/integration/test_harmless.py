"""A program behaves under the library as it does without it, and is sampled all the same."""

import ctypes
import functools
import os
import re
import resource
import shutil
import signal

import pytest
from harness import LIBRARY, RATES, ROOT, WORKLOADS, Recording, need, need_library, run

FLAGS = ("-Wl,-z,now", "-lm", "-ldl", "-lrt")

# Scenarios whose outcome depends on timing. scripts/soak repeats them at the highest rates.
RACY = {
    "blocks_every_signal", "duplicates_while_threads_start", "execs_unprofiled",
    "exits_main_thread", "exits_while_threads_allocate", "forks_while_threads_allocate",
    "frees_in_destructors", "hosts_exceptions", "jumps_out_of_hooks", "loads_in_threads",
    "loads_in_namespaces", "unloads_in_threads", "waits_with_sigsuspend", "waits_with_sigwait",
}

# The process images of the scenarios that have several, where /bin/sh runs `exit` by itself.
IMAGES = {
    "forks_while_threads_allocate": 21, "forks_and_works_in_child": 2, "spawns": 7,
    "becomes_daemon": 2, "execs_in_each_way": 10, "execs_unprofiled": 13, "changes_directory": 2,
    "duplicates_over_all": None, "duplicates_past_libc": None, "has_few_descriptors": None,
    "forks_in_handler": None,
}

STATUSES = {
    "handles_once": -signal.SIGPROF, "uses_timer_thread": 3, "is_killed": -signal.SIGKILL,
    "crashes": -signal.SIGSEGV, "aborts": -signal.SIGABRT, "exits_at_once": 5, "exits_quickly": 6,
}


def scenarios(*programs):
    for program in programs:
        for name in re.findall(r"SCENARIO\((\w+)\)", (WORKLOADS / "harm" / program).read_text()):
            if name not in ("reports", "drops_privileges"):
                for rate in RATES:
                    marks = [pytest.mark.racy] if name in RACY and rate == "highest" else []
                    yield pytest.param(program, name, rate, id=f"{name}-{rate}", marks=marks)


@pytest.fixture(scope="session")
def programs(build):
    def build_loader():
        host = build("harm/loader.c", "-Wl,-rpath,$ORIGIN/plugins", "-ldl")
        plugins = host.parent / "plugins"
        if not plugins.exists():
            plugins.mkdir()
            for name in ("libone.so", "libtwo.so", "liblzma.so.5", "libunwind.so.8"):
                shutil.copy(build("harm/plugin.c", "-shared", "-fPIC"), plugins / name)
            shutil.copy(build("harm/throwing.cc", "-shared", "-fPIC"), plugins / "libthrowing.so")
        return host

    def build_program(name):
        if name == "loader.c":
            return build_loader()
        if name == "lifetime.c":
            return build("harm/lifetime.c", build("harm/early.c", "-shared", "-fPIC", "-ldl"),
                         "-lrt")
        return build(f"harm/{name}", *FLAGS)

    return build_program


def no_core_dump():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def assert_sampled(recording):
    """work() spins for 15 ticks or more, and allocates a block that is always recorded."""
    rows = recording.functions("cpu", "--focus", "^work$", "--no-inline")
    assert sum(row["samples"] for row in rows.values()) >= 3
    assert recording.functions("alloc")["work"]["self"] >= 2 << 20


@functools.cache
def run_bare(command, status, preload):
    return run(command, status=status, env={"LD_PRELOAD": ":".join(preload)},
               preexec_fn=no_core_dump)


def compare(record, command, rate, status=0, preload=()):
    bare = run_bare(tuple(command), status, tuple(preload))
    recording = record(*command, status=status, preload=preload,
                       options={"preexec_fn": no_core_dump}, **RATES[rate])
    assert recording.stdout == bare.stdout
    assert_sampled(recording)
    return bare, recording


@pytest.mark.parametrize("program, name, rate", scenarios(
    "loader.c", "lifetime.c", "signals.c", "stacks.c", "processes.c", "descriptors.c"))
def test_behaves_the_same(programs, record, program, name, rate):
    bare, recording = compare(record, [programs(program), name], rate, STATUSES.get(name, 0))
    if IMAGES.get(name, 1):
        assert recording.stderr == bare.stderr
        assert len(recording.dumps()) == IMAGES.get(name, 1)


@pytest.mark.parametrize("allocator", [
    None, "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"])
@pytest.mark.parametrize("program, name, rate", scenarios("allocators.c"))
def test_allocator_keeps_its_contract(build, record, program, name, allocator, rate):
    command = [build(f"harm/{program}", "-fno-builtin"), name]
    compare(record, command, rate, preload=[need_library(allocator)] if allocator else [])


@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "_Fork"),
                    reason="this glibc has no _Fork, and its fork takes malloc's locks")
def test_wall_mode_takes_no_lock_after_a_fork_in_a_handler(programs, record):
    assert_sampled(record(programs("processes.c"), "forks_in_handler", MODE="cpu,wall,heap"))


def test_cancelled_close_does_not_keep_the_dump_from_being_cut(programs, record):
    (dump,) = record(programs("descriptors.c"), "cancels_closing_threads").dumps()
    assert dump.stat().st_size < 1 << 20


def test_thread_sanitizer_does_not_defer_samples(build, record):
    need_library("libtsan.so.2")
    command = [build("harm/descriptors.c", "-fsanitize=thread"), "opens_lowest"]
    recording = record(*command, **RATES["highest"])
    assert (recording.stdout, recording.stderr) == (run(command).stdout, "")
    assert "work" in recording.functions("cpu")


def test_own_versions_of_libc_functions_get_the_same_calls(build, record):
    program = build("harm/own_allocator.c", "-fno-builtin")
    recording = record(program)
    assert recording.stdout == run([program]).stdout
    assert "work" in recording.functions("cpu")


def test_unloading_in_threads_with_the_race_widened(programs, tmp_path):
    """strace holds each thread up between its check that a page is readable and its read."""
    run([
        need("strace"), "-f", "-o", os.devnull, "-e", "trace=rt_sigprocmask", "-e",
        "inject=rt_sigprocmask:delay_exit=100", "-E", f"LD_PRELOAD={LIBRARY}",
        programs("loader.c"), "unloads_in_threads"
    ], cwd=tmp_path)
    assert_sampled(Recording(tmp_path / "profinj.data", "", "", 0))


@pytest.mark.racy
def test_modules_are_found_as_on_old_glibc(build, programs):
    sources = [ROOT / "preload" / "sys" / f"{name}.c"
               for name in ("elf", "link_maps", "loader", "memory_reader", "next")]
    includes = [f"-I{ROOT}", f"-I{ROOT / 'preload' / 'arch' / os.uname().machine}"]
    plugins = sorted((programs("loader.c").parent / "plugins").glob("lib[lo]*"))
    plugins.append(plugins[0].with_name("libtwo.so"))
    run([build("harm/find_modules.c", *includes, *sources, "-ldl"), *plugins])


def test_stacks_through_unloaded_plugins_are_whole(programs, record):
    recording = record(programs("loader.c"), "unloads_in_threads", HEAP="exact")
    stacks = [stack for stack, _ in recording.stacks("alloc") if "plugin_allocate" in stack]
    assert stacks and all("load_and_unload" in stack for stack in stacks)


@pytest.mark.parametrize("rate", RATES)
def test_gprof_build_gets_its_own_profile(build, record, tmp_path, rate):
    program = build("harm/descriptors.c", "-pg")
    assert_sampled(record(program, "opens_lowest", **RATES[rate]))
    flat = run(["gprof", "--flat-profile", "--brief", program], cwd=tmp_path).stdout
    (seconds,) = re.findall(r"^\s*[\d.]+\s+[\d.]+\s+([\d.]+).* work$", flat, re.MULTILINE)
    # It spins for 0.06 s. With the library's signals as well, gprof would count 0.2 s or more.
    assert 0 < float(seconds) < 0.15


def test_allocation_by_an_earlier_constructor_is_recorded(programs, record):
    recording = record(programs("lifetime.c"), "starts_early")
    assert recording.functions("alloc")["begin_early"]["self"] == 3000000
    assert "begin_early" not in recording.functions("live")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
@pytest.mark.parametrize("rate", RATES)
def test_child_without_privileges_runs_on_and_says_so(programs, record, rate):
    _, recording = compare(record, [programs("processes.c"), "drops_privileges"], rate)
    assert len(recording.dumps()) == 1
    assert re.fullmatch(r"profinj: cannot create a dump in .*: Permission denied.*\n",
                        recording.stderr)
