"""Results as tables, in a terminal and in a notebook."""

import html
import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from gridabs._util.text import printable


@dataclass(frozen=True)
class Table:
    """Cells of text, with a title above. Below come the findings, and then the notes."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    findings: list[str] = field(default_factory=list)

    def text(self) -> str:
        """In aligned columns."""
        header, *rows = ([printable(cell) for cell in row] for row in (self.header, *self.rows))
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in (header, ["-" * width for width in widths], *rows)
        ]
        paragraphs = [self.title, "\n".join(lines)]
        for sentences in (self.findings, self.notes):
            paragraphs.append("\n".join(textwrap.fill(text, 100, subsequent_indent="  ") for text in sentences))
        return printable("\n\n".join(filter(None, paragraphs)))

    def html(self) -> str:
        """As HTML, in which every cell stays text."""

        def cells(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        body = "".join(f"<tr>{cells('td', row)}</tr>" for row in self.rows)
        head = f"{cells('caption', [self.title])}<thead><tr>{cells('th', self.header)}</tr></thead>"
        return f"<table>{head}<tbody>{body}</tbody></table>{cells('p', self.findings + self.notes)}"


class Tabular(ABC):
    """A result that shows itself as its table."""

    @abstractmethod
    def table(self) -> Table:
        """The table that the result prints as."""

    def __repr__(self) -> str:
        return self.table().text()

    def _repr_html_(self) -> str:
        return self.table().html()


def number(value: object) -> str:
    """A cell's text. A tiny value keeps its digits, so that it is never mistaken for 0."""
    if value is None:
        return "-"
    if not isinstance(value, float):
        return str(value)
    if value == 0 or 0.01 <= abs(value) < 1e6:
        return f"{value:.3f}"
    return f"{value:.3g}"
