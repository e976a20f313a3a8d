"""Writes dumps from docs/dump-format.md, for the cases that no real run gives on demand."""

import struct

PAGE = 4096
MS = 1_000_000
HEADER = struct.Struct("<8s6IiI72s3Q4I4QIiIi32Q")
CHUNK = struct.Struct("<6IQ")
MODES = {"cpu": 1, "wall": 2, "heap": 4, "faults": 8}
TRUNCATED, SKIPPED = 1, 2
PROGRAM, PROFILER = 1, 2
ALLOC, FREE, FREE_TEMPORARY = 0x80, 0xc0, 0xe0
KERNEL, RECOVERED, OWN_COST, REMAINDER, STARTUP, LATE, MAJOR, COUNTED = (1 << n for n in range(8))


def number(value):
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7f | 0x80)
        value >>= 7
    return bytes(encoded + bytes([value]))


def field(value):
    if isinstance(value, str):
        value = value.encode(errors="surrogateescape")
    return number(len(value)) + value if isinstance(value, bytes) else number(value)


def zigzag(value):
    return value * 2 if value >= 0 else -value * 2 - 1


class DumpBuilder:
    """One process with one writer, whose ticks are nanoseconds. `now` is the next record's time."""

    def __init__(self, pid=100, command=("app",), modes="cpu", **header):
        self.header = {"version": 1, "machine": 62,  # EM_X86_64
                       "pid": pid, "rank": -1, "flags": 0, "host": "node", "hz": 250,
                       "start": 10**18, "end": 1, "stop": 0, "perf_errno": 0, "losses": {},
                       "heap_period": 0,
                       "modes": sum(MODES[mode] for mode in modes.split(","))} | header
        self.now = 0
        self.records = []
        self.next_stack = 1
        self.heap_address = 0
        self.add(5, 1, "".join(word + "\0" for word in command))
        self.thread(1, pid)

    def add(self, kind, *fields):
        self.records.append((self.now, kind, b"".join(field(value) for value in fields)))

    def module(self, path, start, size=1 << 24, flags=0, build_id=b"", file_size=0, mtime_ns=0):
        self.add(2, start, start + size, start, flags, file_size, mtime_ns, build_id, str(path))

    def thread(self, thread, tid, name=None):
        """Starts a thread, which the following events belong to."""
        self.add(6, thread, tid)
        if name:
            self.add(7, thread, name)
        self.add(32, thread)

    def stack(self, *frames):
        """Defines a stack, root first, and returns its id."""
        steps = (zigzag(frame - before) for before, frame in zip((0, *frames), frames))
        self.add(1, self.next_stack, 0, len(frames), *steps)
        self.next_stack += len(frames)
        return self.next_stack - 1

    def cpu(self, stack, count=1, ns=4 * MS, flags=0):
        for _ in range(count):
            self.now += ns
            self.add(33, stack, ns, flags)

    def wait(self, stack, ns, system_call):
        self.now += ns
        self.add(35, stack, ns, 0, ns // (4 * MS), 0, system_call)

    def heap(self, kind, address, *fields):
        """A heap record, which has the short form."""
        step, self.heap_address = address - self.heap_address, address
        self.add(kind, zigzag(step // 16) * 2 if step % 16 == 0 else zigzag(step) * 2 + 1, *fields)

    def status(self, user_ns, kernel_ns=0, faults=0):
        self.add(41, user_ns, kernel_ns, faults)

    def body(self):
        encoded, before = bytearray(), 0
        for time, kind, fields in self.records:
            ticks = time - before
            if kind >= ALLOC:
                extra = number(ticks - 31) if ticks >= 31 else b""
                encoded += bytes([kind | min(ticks, 31)]) + extra + fields
            else:
                rest = number(ticks) + fields
                encoded += bytes([kind]) + number(len(rest)) + rest
            before = time
        size = -(-(CHUNK.size + len(encoded)) // PAGE) * PAGE
        return (CHUNK.pack(0x4b4e4843, size, len(encoded), 1, 1, 0, 0) + encoded).ljust(size, b"\0")

    def bytes(self):
        body, h = self.body(), self.header
        header = HEADER.pack(
            b"PROFINJ", h["version"], PAGE, h["machine"], h["pid"], 1, 0, h["rank"], h["flags"],
            h["host"].encode(), h["start"], 0, 1 << 32, h["modes"], h["hz"], 1024, 4 * MS,
            h["heap_period"], h["heap_period"] // 4, 0,
            PAGE + len(body), h["end"], 0, h["stop"], h["perf_errno"],
            *(h["losses"].get(kind, 0) for kind in range(32)))
        return header.ljust(PAGE, b"\0") + body

    def write(self, directory):
        directory.mkdir(parents=True, exist_ok=True)
        path = directory / f"{self.header['host']}.{self.header['pid']}.0.profinj"
        path.write_bytes(self.bytes())
        return path
