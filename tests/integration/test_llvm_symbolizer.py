"""10,000 addresses of a large binary get the frames that llvm-symbolizer gives them.

The differences that are allowed are those that docs/symbols.md explains.
"""

import json
import os
import random
import re
from collections import Counter, defaultdict

import pytest
from harness import BUILD, WORKLOADS, need, run


def pick_addresses(binary):
    start, size = re.search(r" \.text +\S+ +(\w+) \w+ (\w+)",
                            run(["readelf", "-SW", binary]).stdout).groups()
    chance = random.Random(6)
    return [int(start, 16) + chance.randrange(int(size, 16)) for _ in range(10000)]


def our_frames(binary, lines):
    result = run([BUILD / "tests" / "unit" / "symbolize", binary], input=lines)
    assert result.stderr == ""
    return [[(name, file, int(line)) for name, file, line in
             (frame.split("\t") for frame in block.split("\n"))]
            for block in result.stdout.strip("\n").split("\n\n")]


def their_frames(binary, lines, *options):
    output = run([need("llvm-symbolizer"), "--output-style=JSON", "--no-demangle", "--obj", binary,
                  *options], input=lines, env={"DEBUGINFOD_URLS": ""}).stdout
    return [json.loads(line)["Symbol"] for line in output.splitlines()]


def demangled(symbols):
    """By binutils, without the suffixes of pieces."""
    stems = [re.sub(r"(\.(part|isra|constprop|cold|lto_priv|llvm)\b.*|@.*)", "", symbol)
             for symbol in symbols]
    names = run(["c++filt", "--no-verbose"], input="".join(f"{stem}\n" for stem in stems)).stdout
    return dict(zip(symbols, names.split("\n")))


def places_of_names(binary):
    """The addresses of each symbol, under its name as it is and as we would spell it."""
    listing = re.findall(r"^(\w+) [tTwWi] (.+)", run(["nm", binary]).stdout, re.M)
    names = demangled([symbol for _, symbol in listing])
    places = defaultdict(set)
    for address, symbol in listing:
        places[names[symbol]].add(address)
    return places


def without_own_tails(frames):
    """gcc's `.part` of a function, inlined back, is a call from the line that declares it."""
    return [frame for inner, frame in zip([None] + frames, frames)
            if not inner or (inner["StartLine"], inner["StartFileName"]) != (
                frame["StartLine"], frame["StartFileName"])
            or frame["Line"] not in (0, frame["StartLine"])]


def compare_names(ours, theirs, places):
    ours = ours.partition(" [folded with ")[0]
    # Rust's default mangling has no generic arguments; we add them from DWARF.
    ours = next((ours[:found.start()] for found in re.finditer("::<", ours) if ours.endswith(">")
                 and (ours[:found.start()] == theirs or places[ours[:found.start()]])), ours)
    if ours == theirs:
        return "same"
    if not theirs:
        return "padding" if "+0x" in ours else "wrong name"
    if theirs.endswith(" " + ours):
        return "return type"
    if re.search(rf"(^|::){re.escape(theirs)}($|[(<\[])", ours):
        return "qualified"
    return "alias" if places[ours] & places[theirs] else "wrong name"


def compare(ours, theirs, names, places):
    kinds = set()
    if len(ours) != len(theirs):
        theirs = without_own_tails(theirs)
        kinds.add("own tail" if len(ours) == len(theirs) else "wrong depth")
    for (name, file, line), frame in zip(ours, theirs):
        is_same_file = file and os.path.normpath(frame["FileName"]).endswith(file)
        if line != frame["Line"] or (line and not is_same_file):
            kinds.add("wrong line")
        kinds.add(compare_names(name, names[frame["FunctionName"]], places))
    return kinds - {"same"} or {"same"}


def differs_by_labels(binary, address, ours, theirs, names, places):
    """An asm label renames a function for the linker; we keep its name in the source."""
    (in_source,) = their_frames(binary, f"{address:#x}\n", "--functions=short")
    labels = {linked["FunctionName"]: written["FunctionName"]
              for linked, written in zip(theirs, in_source, strict=True)
              if not linked["FunctionName"].startswith(("_Z", "_R"))}
    return not any(kind.startswith("wrong")
                   for kind in compare(ours, theirs, names | labels, places))


def find_binary(language, directory):
    if language == "C":
        return need("python3-dbg")
    if language == "C++":
        return run(["gcc", "-print-file-name=libasan.so"]).stdout.strip()
    run([need("rustc"), "-O", "-g", "-Clink-dead-code", WORKLOADS / "inline_chain.rs"],
        cwd=directory)
    return directory / "inline_chain"


@pytest.mark.parametrize("language", ["C", "C++", "Rust"])
def test_agrees_with_llvm_symbolizer(tmp_path, language):
    binary = find_binary(language, tmp_path)
    if ".debug_info" not in run(["readelf", "-SW", binary]).stdout:
        pytest.skip(f"{binary} has no debug information")
    addresses = pick_addresses(binary)
    lines = "".join(f"{address:#x}\n" for address in addresses)
    theirs = their_frames(binary, lines)
    names = demangled(list({frame["FunctionName"] for frames in theirs for frame in frames}))
    places = places_of_names(binary)
    counts, wrong = Counter(), []
    for address, ours, other in zip(addresses, our_frames(binary, lines), theirs, strict=True):
        kinds = compare(ours, other, names, places)
        if "wrong name" in kinds and not wrong and differs_by_labels(
                binary, address, ours, other, names, places):
            kinds = {"label"}
        counts.update(kinds)
        if any(kind.startswith("wrong") for kind in kinds):
            wrong.append((hex(address), ours, other))
    print(language, dict(counts))
    assert sum(frames[0]["Line"] > 0 for frames in theirs) > len(addresses) / 2
    assert not wrong[:3]
