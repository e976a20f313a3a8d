"""Names and whole stacks in SBCL."""

import platform

import pytest
from harness import WORKLOADS, need, run

SCRIPT = WORKLOADS / "runtimes" / "stacks.lisp"
INNER = "(LABELS INNER :IN OUTER)"
CALLERS = {"LEAF": {"SHAPES::GRÖßE"}, "SHAPES::GRÖßE": {INNER}, INNER: {INNER, "OUTER"},
           "OUTER": {"MAIN"}, "MOVABLE": {"MAIN"}}


def is_supported():
    version = run([need("sbcl"), "--version"]).stdout
    return platform.machine() == "x86_64" and "SBCL 2.2.9" in version


def test_lisp_stacks_are_named_and_whole(record):
    if not is_supported():
        pytest.skip("this is not SBCL 2.2.9 on x86-64")
    recording = record(need("sbcl"), "--script", SCRIPT, HZ=1000)
    assert recording.truth()["gc_seconds"] > 0
    stacks = recording.stacks()
    total = sum(weight for _, weight in stacks)
    assert sum(weight for frames, weight in stacks
               if "[truncated]" in frames or any("[unknown]" in f for f in frames)) < 0.05 * total

    calls = [(pair, weight) for frames, weight in stacks for pair in zip(frames, frames[1:])
             if pair[1] in CALLERS]
    assert {callee for (_, callee), _ in calls} >= CALLERS.keys() - {"MOVABLE"}
    assert [pair for pair, _ in calls if pair[0] not in CALLERS[pair[1]]] == []

    def has_chain(*parts):
        return any(all(any(part in frame for frame in rest) for part in parts)
                   for rest in (iter(frames) for frames, _ in stacks))

    assert has_chain("MAIN", "SORT-IN-C", "qsort", "FIB", "GENERIC-")
    assert has_chain("MAKE-GARBAGE", "collect_garbage")
    row = recording.functions("cpu", "--user-code")["FIB"]
    assert (row["module"], row["file"]) == ("[lisp]", str(SCRIPT))


def test_another_sbcl_gets_a_message(record, tmp_path):
    program = need("sbcl")
    if is_supported():
        with open(program, "rb") as original:
            (program := tmp_path / "sbcl").write_bytes(original.read().replace(b"2.2.9", b"2.2.8"))
        program.chmod(0o755)
    recording = record(program, "--version")
    assert recording.stderr.count("cannot read the frames of this SBCL") == 1
