"""Computes in child processes, started in each of Python's ways."""

import multiprocessing
import subprocess


def digits(seed):
    return sum(len(str(number * seed)) for number in range(100000))


if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(method, pool.map(digits, range(4)))
    print(subprocess.run(["echo", "child"], capture_output=True, check=True).stdout)
