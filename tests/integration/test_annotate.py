"""`annotate`, by line and by instruction."""

import os
import re
import shutil

import pytest
from harness import WORKLOADS, line_of, profinj, run

pytestmark = pytest.mark.analyzer

GRAPH = "call_graph.c"
SLOW = "slow_instruction.c"
ALLOC = ("--metric", "alloc")


def by_line(report):
    return {row["line"]: row for row in report["rows"]}


def codes(report):
    return [warning["code"] for warning in report["warnings"]]


def test_hottest_function_with_time_bytes_and_faults_side_by_side(build, record):
    recording = record(build(SLOW), 400, HEAP="exact", FAULTS="exact")
    report = recording.json("annotate")
    lines = by_line(report)
    assert report["subject"]["function"] == "hot"
    hottest = max(report["rows"], key=lambda row: row["cpu"])
    assert hottest["line"] == line_of(SLOW, "divides") and "DIVIDE(value)" in hottest["source"]
    assert lines[line_of(SLOW, "allocates */")]["alloc"] == 12345
    touches = line_of(SLOW, "touches */")
    (faulting,) = [row for row in recording.report("faults", "line")["rows"]
                   if row["line"] == touches and row["function"] == "hot"] or [{"total": 0}]
    assert lines.get(touches, {"faults": 0})["faults"] == faulting["total"]
    text = recording.text("annotate")
    assert re.search(r"Total +Allocated +Faults +Line", text)
    assert re.search(r"12.1 KiB .* KEEP\(malloc\(12345\)\)", text)


def test_lines_have_self_and_total_and_cold_ones_are_left_out(build, record):
    recording = record(build(GRAPH), 0, HEAP="exact", MODE="heap")
    report = recording.json("annotate", "right")
    assert {line: (row["self"], row["total"], row["cpu"]) for line, row in by_line(report).items()
            } == {line_of(GRAPH, "shared first"): (0, 4000, None),
                  line_of(GRAPH, "shared again"): (0, 6000, None),
                  line_of(GRAPH, "right works"): (15000, 15000, None)}
    text = recording.text("annotate", "right")
    assert "right begins" in text and "KEEP(3)" in text and re.search(r"\n +\.\.\.\n", text)
    assert "/* cold */" not in text and "descend" not in text
    assert "/* cold */" in recording.text("annotate", "right", "--context", 100)
    assert list(by_line(recording.json("annotate", "right", "--top", 1))) == [
        line_of(GRAPH, "right works")]


def test_inlined_and_recursive_functions(build, record):
    recording = record(build(GRAPH), 0, HEAP="exact", MODE="heap")
    (inlined,) = recording.json("annotate", "inlined")["rows"]
    assert (inlined["line"], inlined["self"]) == (line_of(GRAPH, "inlined works"), 3000)
    (call,) = recording.json("annotate", "inlined", "--asm")["rows"]
    assert (call["line"], call["total"], call["waited"]) == (inlined["line"], 3000, 0)
    assert call["instruction"].startswith("call") and call["target"].startswith("malloc")
    recursive = by_line(recording.json("annotate", "descend"))
    assert recursive[line_of(GRAPH, "descend recurses")]["total"] == 7000


def test_instruction_before_the_sampled_one_is_marked(build, record):
    program = build(SLOW)
    recording = record(program, 400)
    rows = recording.json("annotate", "--asm", "--context", 1000)["rows"]
    listing = run(["objdump", "--disassemble=hot", "--no-show-raw-insn", program]).stdout
    assert [row["address"][2:] for row in rows] == re.findall(r"^ +(\w+):\t", listing, re.M)
    waited = max(rows, key=lambda row: row["waited"])
    assert waited["instruction"].startswith("div") and waited["line"] == line_of(SLOW, "divides")
    assert waited["waited"] == rows[rows.index(waited) + 1]["self"]
    assert re.search(r"DIVIDE\(value\).*\n(.*\n){0,3}.*=> \w+:  div ",
                     recording.text("annotate", "--asm"))


def test_source_that_is_newer_missing_or_moved(build, record, tmp_path):
    source = tmp_path / "old" / GRAPH
    source.parent.mkdir()
    shutil.copy2(WORKLOADS / GRAPH, source)
    program = build(source)
    recording = record(program, 0, HEAP="exact", MODE="heap")
    assert codes(recording.json("annotate", "shared")) == []

    later = program.stat().st_mtime + 10
    os.utime(source, (later, later))
    assert codes(recording.json("annotate", "shared")) == ["source-newer"]
    assert "newer than the binary" in profinj("annotate", recording.path).stderr

    source.parent.rename(tmp_path / "new")
    missing = recording.json("annotate", "shared")
    assert codes(missing) == ["source-missing"]
    assert [(row["line"], row["total"], row["source"]) for row in missing["rows"]] == [
        (line_of(GRAPH, "shared works"), 40000, None)]
    assert "shared works" in recording.text(
        "annotate", "--source-map", f"{tmp_path}/old={tmp_path}/new")

    (tmp_path / "new" / GRAPH).write_text("too short\n")
    assert f"{GRAPH}:{line_of(GRAPH, 'shared works')}" in recording.text(
        "annotate", "--source-map", f"{tmp_path}/old={tmp_path}/new")


def test_without_lines_it_shows_instructions_and_says_why(build, record):
    recording = record(build(GRAPH, "-g0"), 0, HEAP="exact", MODE="heap")
    result = profinj("annotate", "shared", recording.path)
    assert re.search(r"39.1 KiB .* call .*malloc", result.stdout)
    assert "with -g" in result.stderr


def test_word_that_names_a_path_is_a_path(build, record, tmp_path):
    recording = record(build(GRAPH), 0, HEAP="exact", MODE="heap")
    recording.path.rename(tmp_path / "left")

    def subject(*words):
        return profinj("annotate", *words, cwd=tmp_path).stdout.splitlines()[0]

    assert subject("left") == "shared"
    assert subject("right", "left") == subject("-i", "left", "right") == "right"
    assert subject("--function", "left", "left") == "left"
    (tmp_path / "right").write_text("a program")
    assert "--function right" in profinj("annotate", "right", "left", cwd=tmp_path, status=1).stderr
    assert "gone/run: No such file" in profinj("annotate", "gone/run", cwd=tmp_path,
                                               status=1).stderr
