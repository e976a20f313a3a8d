"""What all commands share: help, suggestions, output, terminals, and names that stay text."""

import csv
import io
import json
import os
import pty
import re
import subprocess
import termios

import pytest
from harness import ANALYZER, ROOT, TIMEOUT, WORKLOADS, environment, profinj, run

pytestmark = pytest.mark.analyzer

SOURCE = "call_graph.c"
HOSTILE = "=</script>\"';\x1b[31m\n\u202e\udcff"


@pytest.fixture
def graph(build, record):
    return record(build(SOURCE), 0, HEAP="exact", MODE="heap")


def commands():
    return re.findall(r"^  (\w+)  ", profinj("--help").stdout.split("Commands:")[1], re.M)


def on_terminal(*arguments, columns=80, **variables):
    """What a terminal of that width receives on stdout."""
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, columns))
    settings = {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": ""} | variables
    shown = b""
    with subprocess.Popen([ANALYZER, *arguments], stdout=writer, env=environment(**settings)):
        os.close(writer)
        with open(reader, "rb", buffering=0) as screen, pytest.raises(OSError):
            while chunk := screen.read(65536):
                shown += chunk
    return shown.decode()


def test_every_command_has_help_and_a_section_of_the_manual():
    index = (ROOT / "docs" / "commands.md").read_text()
    assert {"record", "tree", "diff"} <= set(commands())
    for command in commands():
        assert profinj(command, "--help").stdout.startswith(f"Usage: profinj {command} ")
        (link,) = re.findall(rf"\((commands/\w+\.md)#{command}\)", index)
        page = (ROOT / "docs" / link).read_text()
        assert re.search(rf"^## {command}\n\n[^#]", page, re.M), command
    assert re.fullmatch(r"profinj \d+\.\d+\.\d+\n", profinj("--version").stdout)
    assert profinj(status=2).stderr == profinj("--help").stdout


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                              for heading in headings], (page, path, anchor)


@pytest.mark.parametrize("words, suggestion", [
    (["reprot"], "report"), (["anotate"], "annotate"), (["tree", "--invert"], "--inverted"),
    (["report", "-metric", "cpu"], "--metric"), (["report", "--metric", "fault"], "faults"),
    (["report", "--by=lines"], "line"), (["diff", "--fail-abve", "1"], "--fail-above")])
def test_slip_gets_a_suggestion(words, suggestion):
    result = profinj(*words, status=2)
    (line,) = result.stderr.splitlines()
    assert f"did you mean '{suggestion}'?" in line and result.stdout == ""


def test_closed_pipe_ends_quietly_and_keeps_the_status(graph, build, record):
    grown = record(build(SOURCE), 0, 2, HEAP="exact", MODE="heap")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        tree, diff = (subprocess.run([ANALYZER, *words], stdout=closed, stderr=subprocess.PIPE,
                                     env=environment(), timeout=TIMEOUT)
                      for words in (["tree", "--no-fold", graph.path],
                                    ["diff", "--fail-above", "1", graph.path, grown.path]))
    assert (tree.returncode, tree.stderr, diff.returncode) == (0, b"", 3)


def test_output_that_cannot_be_written_is_an_error(graph, tmp_path):
    assert "No space left" in profinj("tree", graph.path, "-o", "/dev/full", status=1).stderr
    target = tmp_path / "out" / "tree.txt"
    assert "cannot write" in profinj("tree", graph.path, "-o", target, status=1).stderr
    target.parent.mkdir()
    profinj("tree", graph.path, "-o", target)
    profinj("tree", "missing", "-o", target, status=1)
    assert target.read_text() == graph.text("tree") and list(target.parent.iterdir()) == [target]


def test_output_does_not_replace_a_dump(graph):
    (dump,) = graph.dumps()
    before = dump.read_bytes()
    assert "dump" in profinj("report", graph.path, "-o", dump, status=1).stderr
    assert dump.read_bytes() == before


@pytest.mark.parametrize("command", [("tree",), ("callers", "right"), ("annotate", "right")])
def test_terminal_gets_colour_and_lines_that_fit(graph, command):
    assert "\x1b[" in on_terminal(*command, graph.path)
    assert "\x1b" not in graph.text(*command)
    plain = on_terminal(*command, graph.path, columns=60, NO_COLOR="1")
    assert "\x1b" not in plain and max(map(len, plain.splitlines())) <= 60


@pytest.mark.parametrize("columns", [40, 60, 80])
def test_every_command_fits_a_narrow_terminal(build, record, columns):
    graph = record(build(SOURCE), 0, HEAP="exact")
    of_run = [["report"], ["report", "--by", "line"], ["report", "--by", "thread"], ["tree"],
              ["callers", "--metric=alloc", "right"], ["annotate", "--metric=alloc", "--asm"],
              ["memory"], ["faults"], ["timeline"], ["stat"], ["jit"], ["diagnose"],
              ["diff", graph.path], ["info"]]
    for words in [["events"], ["--help"], ["record", "--help"],
                  *([*command, graph.path] for command in of_run)]:
        lines = on_terminal(*words, columns=columns, NO_COLOR="1").splitlines()
        assert 0 < max(map(len, lines)) <= columns, words


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_hostile_names_stay_text(build, record, tmp_path, debug):
    """With -g the file's name and text are hostile, and without it a function's name."""
    source = tmp_path / "source.c"
    hostile = tmp_path / f"{HOSTILE.replace('/', '')}.c"
    text = (WORKLOADS / SOURCE).read_text().replace("shared works", "\x1b]0;title\a \udcff")
    hostile.write_text(text, errors="surrogateescape")
    spelled = "".join(f"\\{byte:03o}" for byte in os.fsencode(hostile))
    source.write_text(f'#line 1 "{spelled}"\n{text}', errors="surrogateescape")
    program = tmp_path / hostile.stem
    run(["objcopy", "--redefine-sym", f"shared=f{HOSTILE[1:]}", build(source, debug), program])
    name = "shared" if debug == "-g" else f"f{HOSTILE[1:]}"
    recording = record(program, 0, HEAP="exact", MODE="heap", RUN="run")
    for command in [("tree",), ("callers", name), ("annotate", name), ("annotate", "--asm"),
                    ("diff", recording.path)]:
        for form in ("text", "json", "csv"):
            result = profinj(*command, recording.path, "--format", form)
            assert not re.search("[\x00-\x09\x0b-\x1f\u202e\udc80-\udcff]",
                                 result.stdout + result.stderr)
            if form == "json":
                assert "</script" not in result.stdout
                assert "\\u001b[31m\\n" in json.dumps(json.loads(result.stdout))
            elif form == "csv":
                rows = list(csv.reader(io.StringIO(result.stdout)))
                assert len(rows) == result.stdout.count("\n") > 1
                assert all(len(row) == len(rows[0]) for row in rows)
                assert not any(cell.startswith("=") for row in rows for cell in row)
            else:
                assert "\\x1b[31m\\n" in result.stdout
