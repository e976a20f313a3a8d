"""Builds, serialises, parses and sorts many small objects. The argument is the number of rounds."""

import json
import re
import sys


def one_round(seed: int) -> int:
    records = [{"id": i, "name": f"user {i * seed % 977}", "tags": [str(j) for j in range(i % 7)]}
               for i in range(10000)]
    parsed = json.loads(json.dumps(records))
    parsed.sort(key=lambda record: (record["name"], record["id"]))
    return sum(len(re.split(r"\W", record["name"])) for record in parsed)


print(sum(one_round(seed) for seed in range(int(sys.argv[1]))))
