"""What the analyzer hands to libdw, and what it says when libdw refuses it."""

import json

import pytest
from chains import assert_chain, compile_chain, warnings_of
from harness import WORKLOADS, need, profinj, run

pytestmark = pytest.mark.usefixtures("cache")


def large_unit(directory, *command):
    """An object file whose debug sections are large enough to be mapped instead of copied."""
    source = directory / "large.c"
    source.write_text("".join(f"int variable_with_a_long_name_{i};\n" for i in range(3000))
                      + "int unused(void) { return 0; }\n")
    run([*command, "-g", "-c", source], cwd=directory)
    return directory / "large.o"


@pytest.mark.analyzer
@pytest.mark.parametrize("command, packer", [("gcc -gdwarf-4 -gsplit-dwarf", "dwp"),
                                             ("clang -gsplit-dwarf", "llvm-dwp")])
def test_second_unit_of_a_large_package(record, tmp_path, command, packer):
    compiler, *flags = command.split()
    first = large_unit(tmp_path, need(compiler), *flags)
    second = compile_chain(tmp_path, *flags, "-c", compiler=compiler, name="app.o")
    run([compiler, first, second, "-o", tmp_path / "app"])
    units = [unit.with_suffix(".dwo") for unit in (first, second)]
    run([need(packer), *units, "-o", tmp_path / "app.dwp"])
    for unit in units:
        unit.unlink()
    assert_chain(record(tmp_path / "app"))


@pytest.mark.analyzer
def test_dwz_file_with_only_strings(record, tmp_path):
    long_name = "x" * 500  # so that dwz finds the move worth while
    program = compile_chain(tmp_path, f"-Dcell={long_name}")
    (tmp_path / "other.c").write_text(f"enum {{ inner, middle, outer, {long_name} }} value;\n")
    run(["gcc", "-g", "-shared", "other.c", "-o", "other"], cwd=tmp_path)
    run([need("dwz"), "-m", tmp_path / "common", program, tmp_path / "other"])
    assert ".gnu_debugaltlink" in run(["readelf", "-SW", program]).stdout
    assert ".debug_info" not in run(["readelf", "-SW", tmp_path / "common"]).stdout
    assert_chain(record(program))


def test_refusal_gives_its_reason_and_does_not_blame_the_binary(record, tmp_path):
    recording = record(compile_chain(tmp_path))
    run(["gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", WORKLOADS / "failing_libdw.c", "-o",
         tmp_path / "failing.so"])
    report = json.loads(profinj("report", "--by", "function", "--format", "json", recording.path,
                                env={"LD_PRELOAD": tmp_path / "failing.so"}).stdout)
    assert report["rows"][0]["function"] == "outer"
    warnings = warnings_of(report)
    assert "not implemented" in warnings["libdw-error"]
    assert "damaged-binary" not in warnings and "no-debug-info" not in warnings
