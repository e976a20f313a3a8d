"""Binaries that change after the run: the cache, `profinj pack`, and damage."""

import os
import random
import re
import shutil

import pytest
from chains import (assert_chain, assert_nameless, build_id, compile_chain, warnings_of,
                    with_and_without_id)
from harness import WORKLOADS, Recording, need, profinj, run

pytestmark = pytest.mark.usefixtures("cache")


def rebuild_with_other_lines(program, *flags, **options):
    """The same code at the same addresses, so that old samples would find believable lines."""
    source = program.parent / "inline_chain.c"
    source.write_text("\n" * 7 + (WORKLOADS / source.name).read_text())
    return compile_chain(program.parent, *flags, source=source, **options)


@with_and_without_id
def test_rebuilt_binary_lends_no_lines(record, tmp_path, flag):
    program = compile_chain(tmp_path, flag)
    recording = record(program)
    (tmp_path / "old").mkdir()
    shutil.copy2(program, tmp_path / "old" / "app.before")
    rebuild_with_other_lines(program, flag)
    report = recording.report("cpu", "line")
    assert_nameless(report)
    assert re.search("app was rebuilt.*--debug-dir", warnings_of(report)["missing-binary"])
    assert_chain(recording, "--debug-dir", tmp_path / "old")


def test_rebuilt_split_unit_lends_no_lines(record, tmp_path):
    """clang gives the unit the same id, although its lines have moved."""
    flags = {"compiler": need("clang"), "name": "app.o"}
    source = shutil.copy(WORKLOADS / "inline_chain.c", tmp_path)
    link = ["clang", tmp_path / "app.o", "-o", tmp_path / "app"]
    compile_chain(tmp_path, "-gsplit-dwarf", "-c", source=source, **flags)
    run(link)
    recording = record(tmp_path / "app")
    (tmp_path / "old").mkdir()
    shutil.copy2(tmp_path / "app", tmp_path / "old")
    rebuild_with_other_lines(tmp_path / "app", "-gsplit-dwarf", "-c", **flags)
    run(link)
    report = recording.report("cpu", "line", "--debug-dir", tmp_path / "old")
    assert "app.dwo" in warnings_of(report)["missing-debug-part"]


def test_deleted_binary_is_found_under_a_sysroot(record, tmp_path):
    program = compile_chain(tmp_path)
    recording = record(program)
    moved = tmp_path / "root" / program.relative_to("/")
    moved.parent.mkdir(parents=True)
    program.rename(tmp_path / "root" / "real")
    moved.symlink_to("/real")
    report = recording.report("cpu", "line")
    assert_nameless(report)
    assert "app is gone" in warnings_of(report)["missing-binary"]
    assert_chain(recording, "--sysroot", tmp_path / "root")


def test_debug_dir_stands_for_a_moved_tree(record, tmp_path):
    recording = record(compile_chain(tmp_path / "build" / "bin"))
    assert_chain(recording, "--debug-dir", (tmp_path / "build").rename(tmp_path / "old"))


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none", "-gsplit-dwarf"])
def test_record_keeps_the_binary(tmp_path, flag):
    program = compile_chain(tmp_path, flag)
    profinj("record", "--out", tmp_path / "data", "--", program)
    rebuild_with_other_lines(program, flag)
    assert_chain(Recording(tmp_path / "data", "", "", 0))


@pytest.mark.parametrize("command", ["info", "report", "stat"])
def test_reading_keeps_the_binary(record, tmp_path, command):
    program = compile_chain(tmp_path)
    recording = record(program)
    recording.text(command)
    program.unlink()
    assert_chain(recording)


@pytest.mark.analyzer
def test_cache_drops_what_was_used_longest_ago(record, tmp_path, cache):
    programs = [compile_chain(tmp_path / level, f"-O{level}") for level in "123"]
    recordings = [record(program, 1) for program in programs]
    cache.mkdir(parents=True)
    (cache / "max-size").write_text(f"{sum(path.stat().st_size for path in programs) - 1}\n")
    for index in (0, 1):
        recordings[index].text("info")
        os.utime(cache / "modules" / build_id(programs[index]), (index, index))
    recordings[0].text("info")
    recordings[2].text("info")
    assert {path.name for path in (cache / "modules").iterdir()} == {
        build_id(programs[0]), build_id(programs[2])}


def test_cache_can_be_off_or_unwritable(record, tmp_path, cache):
    recording = record(compile_chain(tmp_path))
    cache.parent.write_text("a file in the place of the directory")
    assert_chain(recording)
    cache.parent.unlink()
    cache.mkdir(parents=True)
    (cache / "max-size").write_text("0")
    assert_chain(recording)
    assert not list(cache.glob("modules/*"))


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none", "-gsplit-dwarf", "dwz"])
@pytest.mark.analyzer
def test_packed_run_needs_no_binaries(record, tmp_path, cache, flag):
    program = compile_chain(tmp_path / "build", *([flag] if flag != "dwz" else []))
    if flag == "dwz":
        run([need("dwz"), "-m", program.parent / "common", program,
             compile_chain(program.parent, "-O1", name="other")])
    libc = run(["gcc", "-print-file-name=libc.so.6"]).stdout.strip()
    shutil.copy(libc, program.parent)
    recording = record(program, env={"LD_LIBRARY_PATH": program.parent})
    before = recording.report("cpu", "line")
    packed = {row["module"]: row["detail"] for row in recording.json("pack")["rows"]}
    assert packed["app"] == "lines" and "libc.so.6" in packed
    recording.text("pack")
    shutil.rmtree(program.parent)
    shutil.rmtree(cache)
    moved = Recording(tmp_path / "moved", "", "", 0)
    shutil.copytree(recording.path, moved.path, copy_function=shutil.copyfile)
    shutil.rmtree(recording.path)
    assert moved.report("cpu", "line") == before
    assert_chain(moved)


def test_pack_says_what_it_lacks(record, tmp_path):
    program = compile_chain(tmp_path)
    recording = record(program, 1)
    program.unlink()
    assert "app is gone" in warnings_of(recording.json("pack"))["missing-binary"]
    assert "nowhere" in profinj("pack", tmp_path / "nowhere", status=1).stderr


def sections_of(binary):
    table = run(["readelf", "-SW", binary]).stdout
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in
            re.findall(r"\] (\.\S+) +\S+ +\w{16} (\w+) (\w+)", table)}


def report_with(recording, program, contents, cache):
    program.write_bytes(contents)
    shutil.rmtree(cache, ignore_errors=True)
    return recording.report("cpu", "line")


@pytest.mark.analyzer
def test_damaged_binary_gets_a_warning(record, tmp_path, cache):
    program = compile_chain(tmp_path)
    recording = record(program)
    good = program.read_bytes()
    total = recording.report()["total"]
    versions = [b"", b"text", good[:40], good[:2000], good[:len(good) // 2], good[:-100]]
    for name in (".debug_info", ".debug_abbrev", ".debug_line", ".symtab", ".shstrtab"):
        offset, size = sections_of(program)[name]
        versions += [good[:offset] + fill * size + good[offset + size:] for fill in (b"\xff", b"\0")
                     if name != ".symtab" or fill != b"\0"]
    for number, contents in enumerate(versions):
        report = report_with(recording, program, contents, cache)
        assert report["total"] == total
        assert any("damaged" in text and "app" in text for text in warnings_of(report).values()), (
            number, report["warnings"])


@pytest.mark.parametrize("flags", [["-gdwarf-5"], ["-gdwarf-4", "-flto"], ["-gz"]])
@pytest.mark.analyzer
def test_random_damage_never_stops_the_report(record, tmp_path, cache, flags):
    # Without this run's paths in the binary, the seed hits the same bytes each time.
    maps = [f"-ffile-prefix-map={path}=/build" for path in (tmp_path, WORKLOADS)]
    program = compile_chain(tmp_path, *flags, *maps, "-frandom-seed=1", compiler="g++")
    recording = record(program)
    good = program.read_bytes()
    total = recording.report()["total"]
    areas = [area for name, area in sections_of(program).items() if name not in (".text", ".bss")]
    areas += [(0, 1000), (len(good) - 2000, 2000)] * 3
    chance = random.Random(6)
    for _ in range(20):
        contents = bytearray(good)
        for offset, size in chance.choices(areas, k=chance.choice([2, 10, 50])):
            byte = chance.choice([0, 255, chance.randrange(256)])
            contents[offset + chance.randrange(size)] = byte
        assert report_with(recording, program, contents, cache)["total"] == total
