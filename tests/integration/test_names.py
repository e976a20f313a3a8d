"""Which function a sample is charged to, and what it is called."""

import re
import shutil

import pytest
from chains import assert_nameless, compile_chain, warnings_of
from harness import BUILD, WORKLOADS, line_of, run

pytestmark = pytest.mark.usefixtures("cache")


def rows_named(report, name):
    return [row for row in report["rows"] if row["function"] == name]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
@pytest.mark.analyzer
def test_pieces_join_their_function_and_twins_stay_apart(build, record, debug):
    program = build("pieces.c", WORKLOADS / "pieces_twin.c", debug)
    symbols = run(["nm", program]).stdout
    assert "with_cold.cold" in symbols and re.search(r"with_clone\.(isra|constprop)", symbols)
    recording = record(program, HZ=1000)
    report = recording.report()
    assert sorted(row["function"] for row in report["rows"][:4]) == [
        "twin", "twin", "with_clone", "with_cold"]
    assert len(rows_named(report, "with_cold")) == 1
    text = recording.text("report", "--by", "function")
    assert "twin (pieces.c" in text and "twin (pieces_twin.c" in text


def test_stripped_code_groups_by_unwind_bounds(build, record, tmp_path):
    whole = build("named_plugin.c", "-shared", "-fPIC", "-DNAME=secret", "-fno-toplevel-reorder")
    offset = re.search(r"0*(\w+) t secret", run(["nm", whole]).stdout)[1]
    run(["strip", whole, "-o", tmp_path / "stripped.so"])
    report = record(build("plugin_host.c"), tmp_path / "stripped.so").report()
    assert report["rows"][0]["function"] == f"stripped.so+0x{offset}"
    assert not rows_named(report, "plugin_exported") and rows_named(report, "plugin_run")
    assert re.search(r"stripped\.so.*-g", warnings_of(report)["no-debug-info"])


def test_names_without_lines_say_how_to_get_them(record, tmp_path):
    report = record(compile_chain(tmp_path, "-g0")).report("cpu", "line")
    assert (report["rows"][0]["function"], report["rows"][0]["line"]) == ("outer", None)
    assert re.search(r"app.*-g", warnings_of(report)["no-debug-info"])


def test_a_program_without_lines_is_named_when_its_time_is_in_a_library(build, record):
    report = record(build("measuring/busy.c", "-g0"), "kernel").report()
    assert report["rows"][0]["module"] == "libc.so.6"
    assert any(re.search(r"busy.*-g", each["text"]) for each in report["warnings"])


def test_lines_of_another_unit_do_not_hide_that_ours_lack_them(build, record, tmp_path):
    report = record(compile_chain(tmp_path, "-g0", build("pieces_twin.c", "-c"))).report()
    assert re.search(r"app.*-g", warnings_of(report)["no-debug-info"])


def test_stripped_program_at_a_fixed_address(record, tmp_path):
    assert_nameless(record(compile_chain(tmp_path, "-no-pie", "-s")).report())


def test_vdso_and_public_names(build, record):
    recording = record(build("library_calls.c"), HZ=1000)
    report = recording.report("cpu", "function", "--no-inline")
    assert any(row["module"] == "[vdso]" and "clock_gettime" in row["function"]
               for row in report["rows"])
    names = {row["function"] for row in report["rows"]}
    assert {"malloc", "free", "clock_gettime"} <= names
    assert not any(name.startswith("__GI_") or "@GLIBC" in name for name in names)


def test_lines_in_libc_from_its_debug_package(build, record):
    if "ok installed" not in run(["sh", "-c", "dpkg -s libc6-dbg"], status=None).stdout:
        pytest.skip("libc6-dbg is not installed")
    rows = record(build("library_calls.c"), HZ=1000).report("cpu", "line")["rows"]
    assert any(row["function"] == "_int_free" and row["file"].endswith("/malloc.c") and row["line"]
               for row in rows)


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-fuse-ld=lld"], ["-Wl,-z,now"],
                                   ["-fcf-protection", "-Wl,-z,ibtplt"]])
def test_plt_stubs_have_the_names_that_objdump_gives(build, flags):
    program = build("library_calls.c", *flags)
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", run(["objdump", "-d", program]).stdout, re.M)
    assert "malloc@plt" in dict(stubs).values()
    named = run([BUILD / "tests" / "unit" / "symbolize", program],
                input="".join(f"{address}\n" for address, _ in stubs)).stdout
    assert re.findall(r"^(.+?)\t", named, re.M) == [name for _, name in stubs]


def test_libraries_at_one_address_by_relative_and_odd_paths(build, record, tmp_path):
    paths = {"alpha": "./with space/a.so", "omega": "./библиотека/б.so"}
    for name, path in paths.items():
        (tmp_path / path).parent.mkdir()
        shutil.copy(build("named_plugin.c", "-shared", "-fPIC", f"-DNAME={name}",
                          "-Wl,-Ttext-segment=0x200000000000"), tmp_path / path)
    recording = record(build("plugin_host.c"), *paths.values())
    rows = recording.report("cpu", "line")["rows"][:2]
    line = line_of("named_plugin.c", "hot line")
    assert {(row["function"], row["module"], row["line"]) for row in rows} == {
        ("alpha", "a.so", line), ("omega", "б.so", line)}
    assert recording.truth()["address1"] == recording.truth()["address2"]


def test_no_inline_charges_the_line_of_the_call(build, record):
    rows = record(build("inline_chain.c")).report("cpu", "line", "--no-inline")["rows"]
    assert (rows[0]["function"], rows[0]["line"]) == (
        "outer", line_of("inline_chain.c", "calls middle"))
    assert not {"inner", "middle"} & {row["function"] for row in rows}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.analyzer
def test_cplusplus_names(build, record, compiler):
    recording = record(build("templates.cc", compiler=compiler), HZ=1000)
    names = list(recording.functions())
    assert len([name for name in names if name.startswith("shapes::measure<")]) == 3
    assert {"shapes::measure<int>(int const&)", "shapes::draw(int)"} <= set(names)
    assert any(name.startswith("shapes::hidden") for name in names)
    whole = recording.report()
    lambdas = {row["line"] for row in whole["rows"] if row["function"].startswith("main::")}
    assert lambdas == {
        line_of("templates.cc", mark) for mark in ("one lambda", "another lambda")}

    text = recording.text("report", "--by", "function", "--top", "0")
    shortened = re.findall(r"shapes::(?:measure|draw).*?(?=  |$)", text, re.M)
    assert len(set(shortened)) == 5 and max(map(len, shortened)) <= 72

    merged = recording.report("cpu", "function", "--merge-templates")
    (row,) = rows_named(merged, "shapes::measure")
    assert row["self"] == sum(row["self"] for row in whole["rows"]
                              if row["function"].startswith("shapes::measure<"))
    assert rows_named(merged, "shapes::draw(int)") and rows_named(merged, "shapes::draw(double)")

    rows = recording.report("cpu", "line", "--user-code", "--focus", "sort_often")["rows"]
    assert rows[0]["line"] == line_of("templates.cc", "// sorts")
    # The odd sample in the profiler or in the loader's stub has no file.
    assert {row["file"] for row in rows if row["self"]} <= {
        str(WORKLOADS / "templates.cc"), str(WORKLOADS / "workload.h"), None}


@pytest.mark.analyzer
def test_source_map_finds_a_moved_tree(record, tmp_path):
    recording = record(compile_chain(tmp_path, f"-ffile-prefix-map={WORKLOADS}=/build/tree"))

    def top_file(mapping):
        return recording.report("cpu", "line", "--source-map", mapping)["rows"][0]["file"]

    assert top_file(f"/build/tree/={WORKLOADS}") == str(WORKLOADS / "inline_chain.c")
    assert top_file("/build/tr=/elsewhere") == "/build/tree/inline_chain.c"
    assert "SPIN_MS" in recording.text("annotate", "inner", "--source-map",
                                       f"/build/tree={WORKLOADS}")
