#!/usr/bin/env python3
"""Usage: embed_library.py NAME LIBRARY

Prints assembly that holds a shared library with its segments laid out as they are in memory, and
defines NAME_image, the `struct embedded_image` of private_library.h that describes it.
"""

import os
import struct
import sys
from typing import NamedTuple

PT_LOAD, PT_DYNAMIC, PF_W = 1, 2, 2


class Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_size: int
    size: int
    alignment: int


def read_segments(path: str) -> list[Segment]:
    with open(path, "rb") as file:
        contents = file.read()
    (offset,) = struct.unpack_from("<Q", contents, 32)
    size, count = struct.unpack_from("<HH", contents, 54)
    return [Segment(*struct.unpack_from("<IIQQQQQQ", contents, offset + i * size))
            for i in range(count)]


def main(name: str, path: str) -> None:
    segments = read_segments(path)
    loaded = [segment for segment in segments if segment.kind == PT_LOAD]
    data = next(segment for segment in loaded if segment.flags & PF_W)
    dynamic = next(segment for segment in segments if segment.kind == PT_DYNAMIC)
    alignment = min(data.alignment, 1 << 16)
    # Executable from the start, since a hardened service may not make memory executable later.
    print(f'.section .decoders, "ax"\n.balign {alignment}\n.Lstart:')
    for segment in loaded:
        print(f".org .Lstart + {segment.address}")
        print(f'.incbin "{os.path.abspath(path)}", {segment.offset}, {segment.file_size}')
    print(f".org .Lstart + {loaded[-1].address + loaded[-1].size}\n.balign {alignment}, 0\n.Lend:")
    print(f'.section .data.rel.ro, "aw"\n.balign 8\n.globl {name}_image\n.hidden {name}_image')
    print(f"{name}_image:")
    print(f".quad .Lstart, .Lstart + {dynamic.address}, .Lstart + {data.address}, .Lend")
    print('.section .note.GNU-stack, ""')


if __name__ == "__main__":
    main(*sys.argv[1:])
