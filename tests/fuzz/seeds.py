"""Usage: seeds.py CORPUS DUMP...

Writes the fuzzer's first inputs: each dump whole, and its records alone, as fuzz_dump.c takes them.
"""

import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

PAGE = 4096
CHUNK = struct.Struct("<4sII20x")


def chunks(dump: bytes) -> Iterator[bytes]:
    offset = PAGE
    while offset + CHUNK.size <= len(dump):
        magic, size, used = CHUNK.unpack_from(dump, offset)
        if magic == b"CHNK":
            yield dump[offset + CHUNK.size:offset + CHUNK.size + used]
        offset += size if magic == b"CHNK" else PAGE


def without_binaries(dump: bytes) -> bytes:
    """Spoils each module's build id and path: reading real debug files would take all the time."""
    return re.sub(rb"(?s)\x14.(.{19}.)/(lib|usr|bin)", b"\x14?\\1/nil", dump)


def main(corpus: str, *paths: str) -> None:
    for number, path in enumerate(paths):
        dump = without_binaries(Path(path).read_bytes())
        Path(corpus, f"seed-{number}").write_bytes(dump)
        Path(corpus, f"seed-{number}-records").write_bytes(b"\1" + b"\0\0\0W".join(chunks(dump)))


if __name__ == "__main__":
    main(*sys.argv[1:])
