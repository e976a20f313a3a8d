"""The portable archive works wherever it is unpacked, and with glibc 2.28."""

import re

import harness
import pytest
from chains import assert_chain, compile_chain
from harness import ROOT, Recording, need, run

SCRIPT = ROOT / "scripts" / "build-portable"
SYSROOT = ROOT / "build-portable/packages/x86_64-conda-linux-gnu/sysroot"
OLD_LOADER = SYSROOT / "lib64/ld-linux-x86-64.so.2"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    need("micromamba")
    archive = run([SCRIPT], timeout=1800).stdout.splitlines()[-1]
    assert re.search(r"/profinj-[0-9.]+-linux-x86_64\.tar\.gz$", archive)
    directory = tmp_path_factory.mktemp("portable") / "my tools"
    directory.mkdir()
    run(["tar", "-xf", archive, "-C", directory])
    (top,) = directory.iterdir()
    return top


def test_other_architecture_is_refused():
    assert "[x86_64|aarch64]" in run([SCRIPT, "riscv64"], status=2).stderr


def test_file_that_needs_a_newer_glibc_is_named(tmp_path):
    """glibc 2.25 brought getentropy, and 2.3 is older than that although it sorts after it."""
    (tmp_path / "new.c").write_text("#include <unistd.h>\n"
                                    "int fill(char *bytes) { return getentropy(bytes, 8); }\n")
    run(["gcc", "-shared", "-fPIC", "new.c", "-o", "new one.so"], cwd=tmp_path)
    check = ROOT / "scripts/portable/check-glibc"
    run([check, "2.25", tmp_path])
    assert "new one.so needs GLIBC_2.25" in run([check, "2.3", tmp_path], status=1).stderr


@pytest.mark.slow
def test_archive_has_a_notice_for_each_library(unpacked):
    assert {path.name for path in unpacked.iterdir()} == {"bin", "include", "lib", "share"}
    packages = {"libbz2": "bzip2", "libdeflate": "libdeflate", "libdw": "elfutils",
                "libelf": "elfutils", "liblzma": "liblzma", "libz": "libzlib", "libzstd": "zstd",
                "libZydis": "zydis", "libcapstone": "capstone"}
    bundled = {path.name.split(".")[0] for path in unpacked.glob("lib/*/*.so*")}
    assert bundled == set(packages)
    for package in [*packages.values(), "libiberty", "libunwind", "uthash"]:
        assert (unpacked / f"share/doc/profinj/licenses/{package}.txt").stat().st_size > 500


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["-gdwarf-5", "-gdwarf-4", "-gsplit-dwarf", "-gz", "-flto"])
def test_record_and_report_with_the_bundled_elfutils(unpacked, tmp_path, monkeypatch, flag):
    """Libraries of the same names in LD_LIBRARY_PATH do not replace the archive's."""
    monkeypatch.setattr(harness, "ANALYZER", unpacked / "bin/profinj")
    program = compile_chain(tmp_path, flag)
    for name in ("libdw.so.1", "libelf.so.1", "libz.so.1"):
        (tmp_path / name).write_text("not a library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    harness.profinj("record", program, cwd=tmp_path, env={"TMPDIR": tmp_path})
    assert_chain(Recording(tmp_path / "profinj.data", "", "", 0))


@pytest.mark.slow
@pytest.mark.parametrize("perf", ["on", "off"])
def test_profile_under_glibc_2_28(unpacked, tmp_path, monkeypatch, perf):
    program = compile_chain(tmp_path, f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64",
                            f"-Wl,--dynamic-linker={OLD_LOADER}")
    result = run([program], cwd=tmp_path,
                 env={"LD_LIBRARY_PATH": f"{SYSROOT}/lib64:{unpacked}/lib",
                      "LD_PRELOAD": "libprofinj.so", "PROFINJ_PERF": perf})
    assert result.stderr == ""

    analyzer = tmp_path / "old-profinj"
    analyzer.write_text(f'#!/bin/sh\nexec "{OLD_LOADER}" --inhibit-cache --library-path '
                        f'"{SYSROOT}/lib64" "{unpacked}/bin/profinj" "$@"\n')
    analyzer.chmod(0o755)
    monkeypatch.setattr(harness, "ANALYZER", analyzer)
    recording = Recording(tmp_path / "profinj.data", "", "", 0)
    assert_chain(recording)
    assert f"{SYSROOT}/lib64/libc" in recording.text("info")
    stackless = (["[startup]"], ["[profiler]"], ["[unsampled]"], ["[exit]"])
    stacks = [(frames, weight) for frames, weight in recording.stacks() if frames not in stackless]
    whole = sum(weight for frames, weight in stacks if frames[0] == "_start")
    assert whole >= 0.99 * sum(weight for _, weight in stacks)
