"""The ways to run a program: bare, under profinj, and under its peers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from measure import Command, need

GPERFTOOLS = "libprofiler.so.0"
JEMALLOC = "libjemalloc.so.2"


@dataclass(frozen=True)
class Setup:
    """What the user asked of this run of the benchmark."""

    build: Path
    rounds: int
    with_peers: bool
    server_seconds: int
    longer: int
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def analyzer(self) -> Path:
        return self.build / "analyzer" / "profinj"

    def program(self, name: str) -> Path:
        return self.build / "tests" / "bench" / f"bench_{name}"


def bare(command: Command) -> Command:
    return command


@dataclass(frozen=True)
class Tool:
    name: str
    wrap: Callable[[Command], Command]
    base: Callable[[Command], Command] = bare  # what it is compared with
    is_peer: bool = True
    max_rounds: int = 1000  # a slow tool is far from the others, and needs few


def preloading(library: str | Path, leaves: str | None = None,
               **variables: str) -> Callable[[Command], Command]:
    return lambda command: Command(
        command.words, command.variables | variables | {"LD_PRELOAD": str(library)}, leaves)


def launching(program: str, *options: str, leaves: str) -> Callable[[Command], Command]:
    return lambda command: Command(
        [need(program), *options, *command.words], command.variables, leaves)


def profinj(setup: Setup, name: str = "profinj", **settings: str) -> Tool:
    variables = {f"PROFINJ_{key}": value for key, value in (setup.settings | settings).items()}
    library = setup.build / "preload" / "libprofinj.so"
    return Tool(name, preloading(library, "profinj.data/*/*.profinj", **variables), is_peer=False)


def profinj_exact(setup: Setup) -> Tool:
    return profinj(setup, "profinj, exact", HEAP="exact", MAX_SIZE="8G")


def perf(name: str, *options: str) -> Tool:
    launch = launching("perf", "record", "--quiet", "--no-buildid-cache", *options, "--",
                       leaves="perf.data")
    return Tool(name, launch, max_rounds=2)


def py_spy(command: Command) -> Command:
    """Its status is ignored: after writing a whole profile it often fails to wait for the child.

    If it paused the program for each sample, one with deep stacks would hardly run.
    """
    return Command(["sh", "-c", '"$@" || true', "sh", need("py-spy"), "record", "--rate", "250",
                    "--nonblocking", "--format", "raw", "--output", "py-spy.txt", "--",
                    *command.words],
                   command.variables, "py-spy.txt")


def memrays_python(command: Command) -> Command:
    """memray is a module of the interpreter that it was installed with, so that runs the script."""
    interpreter = Path(need("memray")).resolve().with_name("python3")
    return Command([need(str(interpreter)), *command.words[1:]], command.variables)


def memray(name: str, *options: str) -> Tool:
    def wrap(command: Command) -> Command:
        interpreter, *script = memrays_python(command).words
        return Command([interpreter, "-m", "memray", "run", "--quiet", "--output", "memray.bin",
                        *options, *script], command.variables, "memray.bin")

    return Tool(name, wrap, base=memrays_python, max_rounds=2)


CONTROL = Tool("bare (control)", bare, is_peer=False)
GPERFTOOLS_CPU = Tool("gperftools, CPU alone", preloading(
    GPERFTOOLS, "cpu.prof*", CPUPROFILE="cpu.prof", CPUPROFILE_FREQUENCY="250"))
JEMALLOC_SAMPLER = Tool(
    "jemalloc's sampler, over jemalloc",
    preloading(JEMALLOC, "jeprof*.heap", MALLOC_CONF="prof:true,prof_final:true"),
    base=preloading(JEMALLOC), max_rounds=3)
HEAPTRACK = Tool("heaptrack", launching("heaptrack", "--output", "heap", leaves="heap.*"),
                 max_rounds=1)
PERF_DWARF = perf("perf, DWARF stacks", "--freq", "250", "--call-graph", "dwarf")
PERF_FAULTS = perf("perf -e page-faults", "--event", "page-faults")
PY_SPY = Tool("py-spy --nonblocking, CPU alone", py_spy, max_rounds=2)
MEMRAY = memray("memray, without small objects")
MEMRAY_POOLS = memray("memray, with small objects", "--trace-python-allocators")
