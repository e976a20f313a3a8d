"""Compiles functions that take each other's addresses, runs each once, and is then killed."""

import gc
import os
import signal

addresses = set()
for number in range(10, 50):
    names = {}
    exec(compile(f"def job_{number}():\n" + "\n" * number + "    return bytes(1 << 20)",
                 f"/jobs/{number}.py", "exec"), names)
    addresses.add(id(names[f"job_{number}"].__code__))
    names[f"job_{number}"]()
    names.clear()
    gc.collect()
print("addresses", len(addresses), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
