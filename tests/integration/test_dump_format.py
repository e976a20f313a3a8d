"""docs/dump-format.md lists the records of the schema, each once and with its fields in order."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_manual_lists_the_records_of_the_schema():
    schema = (ROOT / "preload/common/records.def").read_text()
    entries = re.findall(r"^(?:LIVE_)?RECORD\(DUMP_(\w+), (\d+),(.*?)\n\n", schema, re.S | re.M)
    defined = [
        (number, kind.lower(), re.findall(r"\bFIELD\(\w+, (\w+)\)", fields))
        for kind, number, fields in entries
    ]
    manual = (ROOT / "docs/dump-format.md").read_text()
    records = manual[manual.index("### Definitions"):manual.index("### Heap records")]
    rows = re.findall(r"^\| (\d+) \| (\w+) \| (?:\(\w+\)|(.*?)) \|", records, re.M)
    listed = [(number, kind, re.findall(r"\w+", fields)) for number, kind, fields in rows]
    assert defined and listed == defined
