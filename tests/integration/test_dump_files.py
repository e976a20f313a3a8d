"""Which dumps a path means, and what comes of files that are missing, foreign, cut or damaged."""

import gzip
import json
import os
import re
import struct

import pytest
from dump_builder import PAGE, PROGRAM, DumpBuilder
from harness import ANALYZER, ROOT, profinj

pytestmark = pytest.mark.analyzer


def dump_of(samples, **options):
    dump = DumpBuilder(**options)
    dump.module("/absent/app", 0x10000, flags=PROGRAM)
    dump.cpu(dump.stack(0x10010), samples)
    return dump


def report(*paths, **options):
    return json.loads(profinj("report", "--format", "json", *paths, **options).stdout)


def warning(result, code):
    (text,) = [each["text"] for each in result["warnings"] if each["code"] == code]
    return text


@pytest.mark.parametrize("make, cause", [
    (lambda path: None, "No such file"),
    (lambda path: path.write_bytes(b""), "empty"),
    (lambda path: path.write_text("some text\n" * 1000), "not a profinj dump"),
    (lambda path: path.symlink_to(ANALYZER), "it is a program"),
    (lambda path: path.write_bytes(dump_of(1).bytes()[:100]), "offset 100"),
    (lambda path: path.write_bytes(dump_of(1, version=4).bytes()), "version 4 is newer"),
    (lambda path: path.write_bytes(dump_of(1, machine=43).bytes()), "ELF machine 43"),
    (lambda path: path.mkdir(), "no dump"),
    (os.mkfifo, "not a regular file"),
], ids=["missing", "empty", "foreign", "program", "cut", "newer", "sparc", "directory", "pipe"])
def test_unusable_input_gets_one_line_with_its_name_and_cause(tmp_path, make, cause):
    path = tmp_path / "input"
    make(path)
    for command in (["report"], ["info"], ["export", "--format", "folded"]):
        result = profinj(*command, path, status=1)
        (line,) = result.stderr.splitlines()
        assert result.stdout == "" and cause in line.split(f"{path}: ")[1]


def test_paths_mean_dumps_runs_or_the_newest_run(tmp_path):
    runs = tmp_path / "profinj.data"
    first = dump_of(1, pid=1, start=2000).write(runs / "a")
    dump_of(2, pid=2, start=2001).write(runs / "a")
    dump_of(4, pid=3, start=1000).write(runs / "b")
    assert report(cwd=tmp_path)["samples"] == report(runs)["samples"] == 3
    assert report(first)["samples"] == 1
    assert report(runs / "b")["samples"] == 4
    assert report("-i", runs / "b", runs / "a", first)["samples"] == 7
    assert "did you mean 'profinj.data/b'?" in profinj("report", "b", cwd=tmp_path, status=1).stderr


def test_runs_that_went_elsewhere_are_pointed_to(tmp_path):
    dump_of(1).write(tmp_path / "elsewhere" / "new")

    def remarks(out, status=0):
        return profinj("info", cwd=tmp_path, env={"PROFINJ_OUT": out}, status=status).stderr

    assert "did you mean 'elsewhere'?" in remarks("elsewhere", status=1)
    dump_of(1).write(tmp_path / "profinj.data" / "old")
    assert "give the path 'elsewhere'" in remarks("elsewhere")
    assert "PROFINJ_OUT" not in remarks(tmp_path / "profinj.data")


def test_one_bad_dump_does_not_spoil_its_run(tmp_path):
    dump_of(5).write(tmp_path)
    (tmp_path / "node.7.0.profinj").write_bytes(b"")
    result = report(tmp_path)
    assert result["samples"] == 5 and "node.7.0.profinj" in warning(result, "unreadable-dump")


def test_a_cut_dump_gives_what_is_left_and_the_offset(tmp_path):
    path = dump_of(1000).write(tmp_path)
    os.truncate(path, 2 * PAGE)
    result = report(path)
    assert 300 < result["samples"] < 1000
    assert f"offset {2 * PAGE}" in warning(result, "damaged-dump")


def test_a_damaged_chunk_costs_only_itself(tmp_path):
    dump = dump_of(100)
    good = dump.bytes()
    damaged = bytearray(good[:PAGE] + b"\xff" * PAGE + good[PAGE:])
    struct.pack_into("<Q", damaged, damaged.index(struct.pack("<Q", len(good))), len(damaged))
    (tmp_path / "dump").write_bytes(damaged)
    result = report(tmp_path / "dump")
    assert result["samples"] == 100 and f"offset {PAGE}:" in warning(result, "damaged-dump")


def test_a_huge_sparse_file_is_not_read_through(tmp_path):
    """A header may claim any size. A terabyte of holes would outlast the test's time limit."""
    good = dump_of(100, end=0).bytes()
    path = tmp_path / "dump"
    path.write_bytes(good.replace(struct.pack("<Q", len(good)), struct.pack("<Q", 1 << 40), 1))
    os.truncate(path, 1 << 40)
    assert report(path)["samples"] == 100
    path.unlink()


def test_claimed_counts_and_depths_are_not_believed(tmp_path):
    dump = dump_of(100)
    dump.add(1, 1 << 60, 0, 1 << 50, 2)
    dump.add(1, 500, 500, 1, 2)
    dump.cpu(dump.stack(*[0x10010] * 70000))
    result = report(dump.write(tmp_path))
    assert re.search(r"offset \d+: a stack is malformed", warning(result, "damaged-dump"))
    assert result["rows"][0]["samples"] == 100


def test_unknown_kinds_and_extra_fields_are_skipped(tmp_path):
    dump = dump_of(100)
    dump.add(100, "a kind of a later version")
    dump.add(33, 1, 1000, 0, 12345, "more")
    result = report(dump.write(tmp_path))
    assert result["rows"][0]["samples"] == 101
    assert [each["code"] for each in result["warnings"]] == ["missing-binary"]


def test_a_dump_of_the_first_release_still_reads_the_same(tmp_path):
    """Never record this file again: it stands for the dumps that users have kept.

    A thread spun for 60 ms. The main thread then allocated and freed 1000 bytes in each of 100
    regions "step", kept 12345 bytes and touched half of a 4 MiB mapping in "keep", and polled.
    """
    path = tmp_path / "dump"
    path.write_bytes(gzip.decompress((ROOT / "tests/data/version-1.profinj.gz").read_bytes()))

    def self_by(metric, key):
        rows = report("--metric", metric, "--by", key, path)["rows"]
        return {row[key]: row["self"] for row in rows}

    assert self_by("cpu", "thread")["worker"] == 60250406
    assert self_by("wall", "thread") == {"app": 420961514, "worker": 259768445}
    assert self_by("alloc", "region") == {"step": 100000, "keep": 12345, "[no region]": 288}
    expected = {"live": 12345, "mapped": 4 << 20, "untouched": 2 << 20, "faults": 513}
    assert {metric: self_by(metric, "region")["keep"] for metric in expected} == expected
    regions = json.loads(profinj("regions", "--format", "json", path).stdout)
    assert {row["name"]: row["calls"] for row in regions["rows"]} == {"step": 100, "keep": 1}
    assert "damaged-dump" not in [each["code"] for each in report(path)["warnings"]]


@pytest.mark.parametrize("version, totals", [
    (2, {"cpu": 222106974, "alloc": 695033282, "peak": 116342446, "live": 15911816}),
    (3, {"alloc": (3 << 20) + 300000 * 200000, "peak": (3 << 20) + 200000, "live": 3 << 20})])
def test_dumps_of_later_versions_still_read_the_same(tmp_path, version, totals):
    """Never record these files again either.

    Version 2 is `service serve 40000` in a ring of 256K that has wrapped. In version 3, a program
    kept 3 MiB, and then allocated and freed 200,000 bytes 300,000 times.
    """
    path = tmp_path / "dump"
    packed = ROOT / f"tests/data/version-{version}.profinj.gz"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    assert path.read_bytes()[8] == version
    for metric, total in totals.items():
        result = report("--metric", metric, "--by", "thread", path)
        assert result["total"] == total
        assert "damaged-dump" not in [each["code"] for each in result["warnings"]]
