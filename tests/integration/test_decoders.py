"""The library embeds libunwind and Zydis, and says so when they do not work."""

import re
import shutil

import pytest
from harness import BUILD, LIBRARY, run

CHAINS = [["main", "outer", "inner"]] * 2 + [["worker", "outer", "inner"]]

# The decoder, a name among its symbols, what replaces it, and the cause that must be given.
DAMAGE = {
    "unknown import": (b"libunwind", b"getpid", b"getuid", "libunwind imports getuid,"),
    "missing export": (b"libunwind", b"_Ux86_64_step", b"_Ux86_64_stop", "export _Ux86_64_step"),
    "aborts": (b"libunwind", b"sigfillset", b"abort", "libunwind called abort,"),
    "Zydis": (b"libZydis", b"strlen", b"strdup", "Zydis imports strdup,"),
}


@pytest.fixture
def damaged(tmp_path):
    def copy(path, *kinds):
        parts = re.split(b"(?=\x7fELF\x02\x01\x01)", path.read_bytes())
        for decoder, old, new, _ in (DAMAGE[kind] for kind in kinds):
            (index,) = [i for i, part in enumerate(parts)
                        if re.search(b"\0" + decoder + rb"[-\w]*\.so\.\d", part[:1 << 14])]
            assert old + b"\0" in parts[index]
            parts[index] = parts[index].replace(old + b"\0", new.ljust(len(old) + 1, b"\0"), 1)
        result = tmp_path / path.name
        result.write_bytes(b"".join(parts))
        result.chmod(0o755)
        return result

    return copy


def chains(recording):
    """The last three callers of each allocation in `inner` whose stack is whole."""
    return sorted(frames[:frames.index("inner") + 1][-3:]
                  for frames, count in recording.stacks("allocs") for _ in range(count)
                  if "inner" in frames and frames[0] != "[truncated]")


def warnings(recording, *arguments):
    report = recording.report("allocs", "function", *arguments)
    return {warning["code"]: warning["text"] for warning in report["warnings"]}


def test_a_lone_copy_of_the_library_needs_no_other_file(build, record, tmp_path):
    alone = {"LD_PRELOAD": shutil.copy(LIBRARY, tmp_path)}
    assert not re.search("libunwind|libZydis", record("cat", "/proc/self/maps", env=alone).stdout)
    recording = record(build("two_threads.c"), HEAP="exact", env=alone)
    assert chains(recording) == CHAINS
    assert recording.stderr == "" and "decoder-failed" not in warnings(recording)


@pytest.mark.parametrize("flags", [[], ["-O0"]], ids=["optimised", "frame pointers"])
@pytest.mark.parametrize("kind", ["unknown import", "missing export", "aborts"])
def test_stacks_are_whole_without_libunwind(build, record, damaged, kind, flags):
    cause = DAMAGE[kind][-1]
    recording = record(build("two_threads.c", *flags), HEAP="exact",
                       env={"LD_PRELOAD": damaged(LIBRARY, kind)})
    assert chains(recording) == CHAINS
    assert recording.stderr.count(cause) == 1
    assert cause in warnings(recording)["decoder-failed"]
    assert len(recording.dumps()) == 2
    assert all(cause.encode() in dump.read_bytes() for dump in recording.dumps())


def test_tables_work_without_zydis(build, record, damaged):
    recording = record(build("two_threads.c"), HEAP="exact",
                       env={"LD_PRELOAD": damaged(LIBRARY, "Zydis")})
    assert chains(recording) == CHAINS


def test_the_program_is_not_blamed_for_failed_decoders(build, record, damaged):
    library = damaged(LIBRARY, "unknown import", "Zydis")
    found = warnings(record(build("two_threads.c"), HEAP="exact", env={"LD_PRELOAD": library}))
    assert "imports" in found["decoder-failed"]
    assert "profinj's decoder" in found["truncated-stacks"]
    assert "build that code" not in found["truncated-stacks"]


@pytest.mark.parametrize("kind", DAMAGE)
def test_the_check_in_the_build_names_the_symbol(damaged, kind):
    check = BUILD / "tests" / "check_decoders"
    run([damaged(check)])
    assert DAMAGE[kind][-1] in run([damaged(check, kind)], status=1).stderr
