"""What the tests of names and lines share: the chain of inline_chain.*, and warnings."""

import re

import pytest
from harness import WORKLOADS, line_of, run

CHAIN = [("outer", "calls middle"), ("middle", "calls inner"), ("inner", "hot line")]
with_and_without_id = pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])


def bare(name):
    """A function's name without its namespaces and parameters."""
    return re.sub(r"\(.*", "", name).split("::")[-1]


def compile_chain(directory, *flags, compiler="gcc", source=WORKLOADS / "inline_chain.c",
                  name="app"):
    """Builds a program of the test's own, which it may change or delete."""
    directory.mkdir(parents=True, exist_ok=True)
    run([compiler, "-O2", "-g", f"-I{WORKLOADS}", *flags, source, "-o", name], cwd=directory)
    return directory / name


def assert_chain(recording, *options, source="inline_chain.c"):
    """The top line is the hot one, and the heaviest stack ends in the chain, line by line."""
    report = recording.report("cpu", "line", *options)
    top = report["rows"][0]
    assert (bare(top["function"]), top["line"]) == ("inner", line_of(source, "hot line")), report
    assert top["file"].endswith(f"/{source}")
    for function, mark in CHAIN:
        heaviest = max((row for row in report["rows"] if bare(row["function"]) == function),
                       key=lambda row: row["total"])
        assert heaviest["line"] == line_of(source, mark)
        assert heaviest["total"] >= top["self"]
    frames, _ = max(recording.stacks("cpu", *options), key=lambda pair: pair[1])
    assert [bare(frame) for frame in frames[-3:]] == [function for function, _ in CHAIN]
    assert not {"damaged-binary", "missing-debug-part", "missing-binary"} & set(warnings_of(report))


def assert_nameless(report, module="app"):
    """Nothing in the module has a name or a line, and it has the top row."""
    assert report["rows"][0]["module"] == module
    for row in report["rows"]:
        if row["module"] == module and not row["function"].endswith("@plt"):
            assert re.fullmatch(re.escape(module) + r"\+0x[0-9a-f]+", row["function"])
            assert row["line"] is None


def warnings_of(report):
    """The texts of a report's warnings, by code."""
    texts = {}
    for warning in report["warnings"]:
        texts[warning["code"]] = texts.get(warning["code"], "") + warning["text"]
    return texts


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run(["readelf", "-n", binary]).stdout)[1]


def split_debug(binary, target):
    """Moves the symbols and the debug information of a binary to `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    run(["objcopy", "--only-keep-debug", binary, target])
    run(["strip", binary])
    return target
