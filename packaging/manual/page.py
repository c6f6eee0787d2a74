"""A manual page, as Markdown."""

import re
from dataclasses import dataclass, field
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


def escape(text: str) -> str:
    """Plain text as Markdown. What it has between backquotes stays code."""
    return re.sub(r"(`[^`]*`)|([\\*_\[\]<>&~#])", lambda found: found[1] or "\\" + found[2], text)


def code(text: str) -> str:
    return f"```\n{text}\n```"


def definition(term: str, meaning: str) -> str:
    return f"{term}\n: {meaning}"


def reference(title: str) -> str:
    """A page's title, like ps(1), as it is set in another page."""
    name, section = title.split("(")
    return f"**{escape(name)}**({section}"


@dataclass
class Page:
    name: str
    section: int
    summary: str = ""
    aliases: list[str] = field(default_factory=list)  # other names that lead to it
    blocks: list[str] = field(default_factory=list)
    see_also: set[str] = field(default_factory=set)  # titles

    @property
    def title(self) -> str:
        return f"{self.name}({self.section})"

    @property
    def file(self) -> str:
        return f"man{self.section}/{self.name}.{self.section}"

    def add(self, heading: str, *blocks: str) -> None:
        self.blocks += [f"# {heading.upper()}", *blocks]

    def markdown(self) -> str:
        others = sorted(self.see_also - {self.title}, key=lambda title: (title[-2], title))
        return "\n\n".join([
            "# NAME", escape(f"{', '.join([self.name, *self.aliases])} - {self.summary}"),
            *self.blocks, "# SEE ALSO", ", ".join(map(reference, others))]) + "\n"
