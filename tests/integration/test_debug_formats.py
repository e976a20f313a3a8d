"""One program, built in every way, gives the same hot line and inline chain."""

import lzma
import socket
import subprocess
import time
import urllib.request

import pytest
from chains import (assert_chain, assert_nameless, build_id, compile_chain, split_debug,
                    warnings_of, with_and_without_id)
from harness import TIMEOUT, WORKLOADS, environment, need, run

pytestmark = pytest.mark.usefixtures("cache")

GC = "-ffunction-sections -Wl,--gc-sections"
BUILDS = [
    "gcc -gdwarf-5", "gcc -gdwarf-4", "gcc -flto", "gcc -gsplit-dwarf", "gcc -gz", "gcc -no-pie",
    "gcc -Wl,--compress-debug-sections=zstd", f"gcc {GC}", "g++ -flto", "clang -gdwarf-5",
    "clang -gsplit-dwarf -c", f"clang -gdwarf-4 -fuse-ld=lld {GC}",
]
RARER_BUILDS = [
    "gcc -gdwarf-2", "gcc -gdwarf-3", "gcc -gdwarf64", "gcc -g1", "gcc -O0", "gcc -gz=zlib-gnu",
    "gcc -gdwarf-4 -gsplit-dwarf", f"gcc -gdwarf-4 {GC}", f"gcc -fuse-ld=lld {GC}",
    f"gcc -fuse-ld=gold {GC}", "g++", "g++ -gsplit-dwarf", "clang -gline-tables-only",
    "clang -flto -fuse-ld=lld", "clang -flto=thin -fuse-ld=lld", f"clang {GC}", "clang++ -xc++",
    "clang -gdwarf-4 -gsplit-dwarf -c", "clang -gsplit-dwarf=single -c",
]


def compile_as(directory, command):
    """With -c, compiles and links in two steps, as clang needs for split DWARF."""
    compiler, *flags = command.split()
    if "-fuse-ld=lld" in flags:
        need("ld.lld")
    if "-c" not in flags:
        return compile_chain(directory, *flags, compiler=need(compiler))
    unit = compile_chain(directory, *flags, compiler=need(compiler), name="app.o")
    run([compiler, unit, "-o", directory / "app"])
    return directory / "app"


@pytest.mark.parametrize("command", BUILDS + [pytest.param(command, marks=pytest.mark.slow)
                                              for command in RARER_BUILDS])
@pytest.mark.analyzer
def test_compiler_and_format(record, tmp_path, command):
    assert_chain(record(compile_as(tmp_path / "build", command)))


def test_fortran(build, record):
    assert_chain(record(build("inline_chain.f90", "-fPIC", "-fsemantic-interposition")),
                 source="inline_chain.f90")


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(record, tmp_path, mangling):
    run([need("rustc"), "-O", "-g", *mangling, WORKLOADS / "inline_chain.rs"], cwd=tmp_path)
    recording = record(tmp_path / "inline_chain")
    assert_chain(recording, source="inline_chain.rs")
    assert "inline_chain::outer" in recording.functions()


@pytest.mark.parametrize("command, packer", [("gcc -gdwarf-4 -gsplit-dwarf", "dwp"),
                                             ("clang -gsplit-dwarf -c", "llvm-dwp")])
@pytest.mark.analyzer
def test_package_of_split_units(record, tmp_path, command, packer):
    program = compile_as(tmp_path / "build", command)
    units = list(program.parent.glob("*.dwo"))
    run([need(packer), *units, "-o", f"{program}.dwp"])
    for unit in units:
        unit.unlink()
    assert_chain(record(program))


def test_missing_split_unit_leaves_lines_and_says_so(record, tmp_path):
    program = compile_chain(tmp_path, "-gsplit-dwarf")
    (unit,) = tmp_path.glob("*.dwo")
    unit.unlink()
    report = record(program).report("cpu", "line")
    assert report["rows"][0]["function"] == "outer" and report["rows"][0]["line"]
    assert unit.name in warnings_of(report)["missing-debug-part"]


@with_and_without_id
@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug"])
def test_debug_link(record, tmp_path, flag, place):
    program = compile_chain(tmp_path, flag)
    run(["objcopy", f"--add-gnu-debuglink={split_debug(program, tmp_path / place)}", program])
    assert_chain(record(program))


@with_and_without_id
def test_debug_link_to_another_build_is_refused(record, tmp_path, flag):
    program = compile_chain(tmp_path, flag)
    debug = split_debug(program, tmp_path / "app.debug")
    run(["objcopy", f"--add-gnu-debuglink={debug}", program])
    split_debug(compile_chain(tmp_path / "other", flag, "-O1"), debug)
    report = record(program).report("cpu", "line")
    assert_nameless(report)
    assert "app.debug" in warnings_of(report)["wrong-debug-file"]


@pytest.mark.parametrize("place, option", [
    (".build-id/{head}/{tail}.debug", "--debug-dir"),
    ("any name", "--debug-dir"),
    ("usr/lib/debug/.build-id/{head}/{tail}.debug", "--sysroot"),
])
def test_debug_file_by_build_id(record, tmp_path, place, option):
    program = compile_chain(tmp_path)
    digits = build_id(program)
    split_debug(program, tmp_path / "root" / place.format(head=digits[:2], tail=digits[2:]))
    recording = record(program)
    assert_nameless(recording.report("cpu", "line"))
    assert_chain(recording, option, tmp_path / "root")


@pytest.mark.parametrize("options", [["--relative"], [], ["--dwarf-5"]])
@pytest.mark.analyzer
def test_dwz(record, tmp_path, options):
    program = compile_chain(tmp_path)
    run([need("dwz"), *options, "-m", tmp_path / "common", program,
         compile_chain(tmp_path / "other", "-O1")])
    assert (tmp_path / "common").exists()
    assert_chain(record(program))


@pytest.mark.analyzer
def test_mini_debug_info(record, tmp_path):
    program = compile_chain(tmp_path)
    mini = split_debug(program, tmp_path / "mini")
    run(["strip", "--strip-debug", mini])
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    run(["objcopy", f"--add-section=.gnu_debugdata={mini}", program])
    assert record(program).report()["rows"][0]["function"] == "outer"


def wait_until_served(server, url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            return opener.open(url).close()
        except OSError:
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)


def test_debuginfod_only_on_request(build, record, tmp_path, monkeypatch):
    program = compile_chain(tmp_path)
    digits = build_id(program)
    split_debug(program, tmp_path / "served" / "app.debug")
    recording = record(program)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [need("debuginfod"), f"-p{port}", "-d:memory:", "-c1", "-F", tmp_path / "served"]
    confinement = build("loopback_only.c", "-shared", "-fPIC")
    with subprocess.Popen(command, env=environment(DEBUGINFOD_URLS="", LD_PRELOAD=confinement),
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_served(server, f"{url}/buildid/{digits}/debuginfo")
            monkeypatch.setenv("DEBUGINFOD_URLS", url)
            monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "downloads"))
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            assert_nameless(recording.report("cpu", "line"))
            assert not (tmp_path / "downloads").exists()
            assert_chain(recording, "--debuginfod")
        finally:
            server.kill()


def test_debuginfod_without_a_server_says_so(build, record, monkeypatch):
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    report = record(build("inline_chain.c")).report("cpu", "line", "--debuginfod")
    assert "DEBUGINFOD_URLS" in warnings_of(report)["debuginfod"]
