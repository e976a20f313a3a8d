"""The library finds its own copies of libunwind and Zydis, and says so when they do not work."""

import shutil

import pytest
from harness import BUILD, LIBRARY, run

DECODERS = "profinj-decoders"
CHAINS = [["main", "outer", "inner"]] * 2 + [["worker", "outer", "inner"]]


@pytest.fixture
def library(tmp_path):
    """A copy of the library and its decoders."""
    shutil.copytree(LIBRARY.parent / DECODERS, tmp_path / "lib" / DECODERS)
    shutil.copy(LIBRARY, tmp_path / "lib")
    return tmp_path / "lib" / LIBRARY.name


def decoder(library, name):
    (path,) = (library.parent / DECODERS).glob(f"{name}*")
    return path


def rename_symbol(old, new):
    def damage(path):
        contents = path.read_bytes()
        assert b"\0" + old + b"\0" in contents
        path.write_bytes(contents.replace(old + b"\0", new.ljust(len(old) + 1, b"\0")))

    return damage


DAMAGE = {
    "missing": (lambda path: path.unlink(), "(No such file or directory)"),
    "not ELF": (lambda path: path.write_text("text\n" * 999), "(Exec format error)"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:8192]), "is incomplete"),
    "unknown import": (rename_symbol(b"getpid", b"getuid"), "imports getuid,"),
    "missing export": (rename_symbol(b"_Ux86_64_step", b"_Ux86_64_stop"), "export _Ux86_64_step"),
    "aborts": (rename_symbol(b"sigfillset", b"abort"), "called abort,"),
}


def chains(recording):
    """The last three callers of each allocation in `inner` whose stack is whole."""
    return sorted(frames[:frames.index("inner") + 1][-3:]
                  for frames, count in recording.stacks("allocs") for _ in range(count)
                  if "inner" in frames and frames[0] != "[truncated]")


def warnings(recording, *arguments):
    report = recording.report("allocs", "function", *arguments)
    return {warning["code"]: warning["text"] for warning in report["warnings"]}


@pytest.mark.parametrize("preload, search_path", [
    ("lib/libprofinj.so", ""), ("./links/first.so", ""), ("links/second.so", ""),
    ("libprofinj.so", "lib")])
def test_decoders_are_found_beside_the_real_file(record, library, tmp_path, preload, search_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/first.so").symlink_to("../lib/libprofinj.so")
    (tmp_path / "links/second.so").symlink_to(tmp_path / "links/first.so")
    recording = record("cat", "/proc/self/maps",
                       env={"LD_PRELOAD": preload, "LD_LIBRARY_PATH": search_path})
    mapped = {line.split()[-1] for line in recording.stdout.splitlines()
              if "libunwind" in line or "libZydis" in line}
    assert mapped == {str(decoder(library, name)) for name in ("libunwind", "libZydis")}
    assert recording.stderr == ""


@pytest.mark.parametrize("flags", [[], ["-O0"]], ids=["optimised", "frame pointers"])
@pytest.mark.parametrize("kind", DAMAGE)
def test_stacks_are_whole_without_libunwind(build, record, library, kind, flags):
    damage, cause = DAMAGE[kind]
    damage(decoder(library, "libunwind"))
    recording = record(build("two_threads.c", *flags), HEAP="exact", env={"LD_PRELOAD": library})
    assert chains(recording) == CHAINS
    assert recording.stderr.count(cause) == 1
    assert cause in warnings(recording)["decoder-failed"]
    assert len(recording.dumps()) == 2
    assert all(cause.encode() in dump.read_bytes() for dump in recording.dumps())


def test_tables_work_without_zydis(build, record, library):
    decoder(library, "libZydis").unlink()
    recording = record(build("two_threads.c"), HEAP="exact", env={"LD_PRELOAD": library})
    assert chains(recording) == CHAINS
    assert "libZydis" in warnings(recording)["decoder-failed"]


def test_the_program_is_not_blamed_for_missing_decoders(build, record, library):
    shutil.rmtree(library.parent / DECODERS)
    found = warnings(record(build("two_threads.c"), HEAP="exact", env={"LD_PRELOAD": library}))
    assert str(library.parent / DECODERS) in found["decoder-failed"]
    assert "profinj's decoder" in found["truncated-stacks"]
    assert "build that code" not in found["truncated-stacks"]


def test_working_decoders_get_no_warning(build, record):
    recording = record(build("two_threads.c"), HEAP="exact")
    assert chains(recording) == CHAINS and "decoder-failed" not in warnings(recording)


@pytest.mark.parametrize("name, damage, cause", [
    ("libunwind", *DAMAGE["unknown import"]), ("libunwind", *DAMAGE["aborts"]),
    ("libZydis", rename_symbol(b"strlen", b"strdup"), "imports strdup,")])
def test_the_check_in_the_build_names_the_symbol(library, name, damage, cause):
    check = [BUILD / "tests" / "check_decoders", library.parent / DECODERS]
    run(check)
    damage(decoder(library, name))
    assert cause in run(check, status=1).stderr
