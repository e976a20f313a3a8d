"""Julia's inlined frames, through GDB's JIT interface, and the marks in its manual."""

import re
import shutil

import pytest
from harness import ROOT, WORKLOADS, Recording, line_of, need, profinj, run, share_tolerance

SCRIPT = WORKLOADS / "runtimes" / "inlined.jl"

pytestmark = pytest.mark.slow


def test_inlined_frames_and_methods(tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    result = profinj("record", "--jit", "--out", tmp_path / "data", "--", need("julia"),
                     "--startup-file=no", SCRIPT, env={"JITDUMPDIR": work})
    recording = Recording(tmp_path / "data", result.stdout, result.stderr, 0)
    recording.text("pack")
    shutil.rmtree(work)

    products = [(frames, weight) for frames, weight in recording.stacks()
                if "multiply" in frames and any("zgemm" in frame for frame in frames)]
    assert all(("once" in frames) != ("thrice" in frames) for frames, _ in products)
    share = sum(w for frames, w in products if "once" in frames) / sum(w for _, w in products)
    samples = recording.functions("cpu", "--user-code")["thrice"]["samples"]
    assert share == pytest.approx(0.25, abs=share_tolerance(0.25, samples))

    # Without the objects' unwind tables, each of these stacks would count as recovered.
    assert recording.json("info")["sampling"]["recovered_stacks"] < samples / 2

    top = recording.report("cpu", "line", "--focus", "^divide$", "--user-code")["rows"][0]
    assert (top["file"], top["line"]) == (str(SCRIPT), line_of(SCRIPT, "hot line"))

    methods = [row for row in recording.json("jit", "--top", "0")["rows"]
               if row["function"] == "divide"]
    assert sorted(row["line"] for row in methods) == [line_of(SCRIPT, "float method"),
                                                      line_of(SCRIPT, "integer method")]


def test_the_marks_in_the_manual(record, tmp_path):
    (marks,) = re.findall(r"```julia\n(.*?)```", (ROOT / "docs" / "julia.md").read_text(), re.S)
    script = tmp_path / "marks.jl"
    script.write_text(marks + """
for name in ["nap", "pan", "nap"]
    region(() -> Libc.systemsleep(0.01), name)
end
let seconds = 0.001
    println("ns ", measure(() -> Libc.systemsleep(seconds), "sleep"))
end
""")
    command = [need("julia"), "--startup-file=no", script]
    assert run(command).stdout == "ns -1.0\n"
    recording = record(*command)
    assert recording.truth()["ns"] >= 1e6
    rows = {row["name"]: row for row in recording.json("regions")["rows"]}
    assert (rows["nap"]["calls"], rows["pan"]["calls"]) == (2, 1)
