"""Prints Markdown tables, and collects how the figures stand against their targets."""

from collections.abc import Sequence
from dataclasses import dataclass, field


def print_row(*cells: object) -> None:
    print("| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |", flush=True)


def print_head(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def readable_bytes(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if abs(count) < 1000:
            return f"{count:.3g} {unit}"
        count /= 1024
    return f"{count:.3g} GiB"


def quotient(dividend: float | None, divisor: float | None) -> float | None:
    return None if dividend is None or divisor is None else dividend / divisor


@dataclass
class Targets:
    """A figure of None could not be measured, and neither holds nor fails."""

    rows: list[Sequence[str]] = field(default_factory=list)

    def add(self, work: str, target: str, figure: float | None, unit: str, holds: bool) -> None:
        if figure is None:
            self.rows.append([work, target, "not measured", ""])
        else:
            self.rows.append([work, target, f"{figure:.4g}{unit}", "yes" if holds else "**no**"])

    def at_most(self, work: str, figure: float | None, limit: float, unit: str = "×") -> None:
        self.add(work, f"at most {limit:g}{unit}", figure, unit,
                 figure is not None and figure <= limit)

    def at_least(self, work: str, figure: float | None, limit: float, unit: str = "×") -> None:
        self.add(work, f"at least {limit:g}{unit}", figure, unit,
                 figure is not None and figure >= limit)

    def print(self) -> None:
        print_head("Targets", "Work", "Target", "Measured", "Holds")
        for row in self.rows:
            print_row(*row)
