"""functions.py COUNT: defines that many functions, each of which allocates a large block."""

import sys

for number in range(int(sys.argv[1])):
    source = f"def work{number}():\n    return len(bytes(140000))\nwork{number}()"
    exec(compile(source, f"module{number // 10}.py", "exec"), {})
