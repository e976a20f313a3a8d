"""Names and frames that the linker, the compiler or the program itself would hide."""

import os
import platform

import pytest
from chains import warnings_of
from harness import WORKLOADS, Recording, line_of, need, profinj, run

pytestmark = pytest.mark.usefixtures("cache")


def paths(recording, metric="cpu"):
    """Each stack from main on, as one string."""
    stacks = (frames for frames, _ in recording.stacks(metric) if "main" in frames)
    return {" ".join(frames[frames.index("main"):]) for frames in stacks}


@pytest.mark.parametrize("compiler, flag", [
    ("gcc", "-gdwarf-5"), ("gcc", "-gdwarf-4"), ("clang", "-gdwarf-5"), ("gcc", "-gsplit-dwarf")])
def test_only_a_unique_chain_of_tail_calls_is_restored(build, record, compiler, flag):
    recording = record(build("names/tail_calls.c", flag, compiler=need(compiler)), HZ=1000)
    assert {"main save encode store", "main draw"} <= paths(recording)
    rows = {row["function"]: row for row in recording.json("tree")["rows"]}
    assert [rows[name]["inferred"] for name in ("save", "encode", "store")] == [True, True, False]
    assert rows["store"]["line"] == line_of("names/tail_calls.c", "jump to store")
    assert "left" not in rows and "right" not in rows
    assert "encode (inferred)" in recording.text("tree")
    if compiler == "clang":  # it lists no call site for a built-in function such as malloc
        return
    top = recording.report("live", "line")["rows"][0]
    assert (top["function"], top["line"]) == (
        "new_table", line_of("names/tail_calls.c", "jump to malloc"))


@pytest.mark.parametrize("linker", ["lld", "gold"])
def test_folded_code_is_named_by_its_call_site_or_says_so(build, record, linker):
    need(f"ld.{linker}")
    program = build("names/folded.c", "-fno-ipa-icf", "-ffunction-sections", f"-fuse-ld={linker}",
                    "-Wl,--icf=all", compiler="gcc")
    names = [row["function"] for row in record(program, HZ=1000).report()["rows"][:2]]
    names.remove("direct")
    assert names[0].endswith(" [folded with 2 others]")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_regions_belong_to_their_function(build, record, compiler):
    program = build("names/regions.c", "-fopenmp", compiler=need(compiler))
    recording = record(program, HZ=1000, env={"OMP_WAIT_POLICY": "passive"})
    assert sorted(row["function"] for row in recording.report()["rows"][:3]) == [
        "assemble [OpenMP region]", "assemble [OpenMP region]", "solve [OpenMP region]"]
    listing = profinj("annotate", "assemble", recording.path).stdout
    for mark in "first region", "second region":
        (line,) = [line for line in listing.splitlines() if mark in line]
        assert "%" in line


def test_fortran_names_have_their_module(build, record):
    program = build("names/modules.f90", "-fopenmp", compiler=need("gfortran"))
    names = set(record(program, HZ=1000, env={"OMP_WAIT_POLICY": "passive"}).functions())
    assert {"mesh::refine [OpenMP region]", "mesh::refine::polish",
            "weather [OpenMP region]"} <= names


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the workload is x86-64 assembly")
def test_a_local_label_is_no_function(build, record):
    rows = record(build("names/labels.s", "-g0", compiler="gcc"), HZ=1000).report()["rows"]
    assert {row["function"] for row in rows[:2]} == {"count", "helper"}


def test_rust_instances_stay_apart(record, tmp_path):
    run([need("rustc"), "-O", "-g", WORKLOADS / "names/generics.rs", "-o", tmp_path / "app"])
    recording = record(tmp_path / "app", HZ=1000)
    assert {"generics::digest::<u8>", "generics::digest::<alloc::string::String>"} <= set(
        recording.functions())
    assert "generics::digest" in recording.functions("cpu", "--merge-templates")


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["-ldflags=-s -w"],
                                   ["-buildmode=pie", "-ldflags=-s -w -linkmode=external"]])
def test_stripped_go_has_names_and_lines(record, tmp_path, flags):
    run([need("go"), "build", *flags, "-o", tmp_path / "app", WORKLOADS / "names/stripped.go"],
        env=os.environ | {"GOCACHE": str(tmp_path.parent / "go-cache")})
    recording = record(tmp_path / "app")
    top = recording.report("cpu", "line")["rows"][0]
    assert (top["function"], top["line"]) == ("main.stir", line_of("names/stripped.go", "hot line"))
    frames, _ = max(recording.stacks(), key=lambda stack: stack[1])
    assert frames[-4:] == ["main.main", "main.(*table).shuffle", "main.mix", "main.stir"]
    rows = {row["function"]: row for row in recording.json("tree")["rows"]}
    assert rows["main.stir"]["line"] == line_of("names/stripped.go", "call of stir")
    assert recording.report("cpu", "function", "--no-inline")["rows"][0]["function"] == frames[-3]


def plugins(build, *flags):
    return [build("names/plugin.c", "-shared", "-fPIC", f"-DNAME={name}", *flags)
            for name in ("first", "second")]


def names_under_record(directory, *command):
    profinj("record", "--hz", "1000", "--out", directory / "data", "--", *command, cwd=directory)
    return set(Recording(directory / "data", "", "", 0).functions())


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("way", ["delete", "memfd", "overwrite"])
def test_record_keeps_a_library_that_goes_away(build, tmp_path, way, build_id):
    libraries = plugins(build, f"-Wl,--build-id={build_id}")
    assert {"first", "second"} <= names_under_record(
        tmp_path, build("names/unpacker.c"), way, *libraries)


def test_record_keeps_a_program_of_another_mount_namespace(build, tmp_path):
    unshare = [need("unshare"), "--map-root-user", "--mount"]
    if run([*unshare, "true"], status=None).returncode != 0:
        pytest.skip("this user may not create a mount namespace")
    (tmp_path / "private").mkdir()
    script = 'mount -t tmpfs none private && cp "$0" private/app && private/app'
    assert "store" in names_under_record(
        tmp_path, *unshare, "sh", "-c", script, build("names/tail_calls.c"))


@pytest.mark.parametrize("way, cause", [("delete", "deleted while"), ("memfd", "memfd")])
def test_plain_preloading_gives_the_cause(build, record, tmp_path, way, cause):
    recording = record(build("names/unpacker.c"), way, plugins(build)[0], HZ=1000,
                       options={"cwd": tmp_path})
    text = warnings_of(recording.report())["missing-binary"]
    assert cause in text and "profinj record" in text
