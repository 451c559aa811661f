"""A table in no format yet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalmake.stages.report.numbers import Entry

Cell = str | Entry


@dataclass(frozen=True, slots=True)
class Footnote:
    text: str
    mark: str = ""  # a letter
    columns: Sequence[int] = ()  # whose titles carry the mark. Without any, it is about them all


@dataclass(frozen=True, slots=True)
class Table:
    """Its `leading` columns name the rows. Each other column holds entries, or else text."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    leading: int = 1
    caption: str = ""
    units: Sequence[str] = ()  # a second line for the header
    notes: Sequence[Footnote] = ()

    def marks(self, column: int) -> list[str]:
        return [note.mark for note in self.notes if column in note.columns]

    def parts(self) -> Iterator[tuple[str, "Table"]]:
        """Yield each text of the first column, with a table of its rows and the other columns."""
        parts: dict[Cell, list[Sequence[Cell]]] = {}
        for first, *others in self.rows:
            parts.setdefault(first, []).append(others)
        for first, rows in parts.items():
            yield str(first), Table(self.header[1:], rows, self.leading - 1)

    def is_text(self, column: int) -> bool:
        return column < self.leading or any(isinstance(row[column], str) for row in self.rows[:1])
