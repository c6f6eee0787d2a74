"""The parts of a page that docs/ gives.

A part is named as a link in docs/ would name it: "reference/top.md#keys" is that heading with those
below it, "reference/top.md#" the text above the first heading, and "reference/top.md" all that no
page takes by name.
"""

import functools
import posixpath
import re
from dataclasses import dataclass

from page import PROJECT, Page, definition, reference

LINK = re.compile(r"\[([^]]+)\]\(([^)]+)\)")


@dataclass
class Section:
    level: int
    heading: str
    names: list[str]  # of the parts that hold it, the narrowest first
    lines: list[str]


@functools.cache
def sections(file: str) -> list[Section]:
    found: list[Section] = []
    in_code = False
    for line in (PROJECT / "docs" / file).read_text("utf-8").splitlines():
        in_code ^= line.startswith("```")
        heading = None if in_code else re.fullmatch(r"(#+) (.*)", line)
        if not heading:
            found[-1].lines.append(line)
            continue
        level = len(heading[1])
        anchor = re.sub(r"[^\w -]", "", heading[2].lower()).replace(" ", "-") if level > 1 else ""
        above = [section.names for section in found if 1 < section.level < level] or [[file]]
        found.append(Section(level, heading[2], [f"{file}#{anchor}", *above[-1]], []))
    return found


def join_sections(rows: list[list[str]]) -> list[list[str]]:
    """Puts its config section before each key. A row without one has that of the row above."""
    joined, current = [], ""
    for section, key, *cells in rows:
        current = section.strip("`") or current
        joined.append([f"`[{current}]` {key}".strip(), *cells])
    return joined


def table_as_list(table: re.Match[str]) -> str:
    """A terminal is too narrow for the tables, so each row becomes a term and its meaning."""
    heads, _, *rows = ([cell.strip().replace(r"\|", "|")
                        for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
                       for line in table[0].splitlines())
    if heads[:2] == ["Section", "Key"]:
        heads, rows = heads[1:], join_sections(rows)
    entries = []
    for term, *cells in rows:
        labelled = [f"*{head}:* {cell}" if len(cells) > 1 and head != "Meaning" else cell
                    for head, cell in zip(heads[1:], cells) if cell]
        entries.append(definition(term, "  \n    ".join(labelled)) if labelled else term)
    caption = [f"*{heads[0]}*, and *{heads[1].lower()}*:"] * (len(heads) == 2 and all(heads))
    return "\n\n".join(caption + entries) + "\n"


class Docs:
    """Shares docs/ out among the pages. `homes` gives the title of each part's page."""

    def __init__(self, homes: dict[str, str]) -> None:
        self.homes = homes

    def part_of(self, section: Section) -> str | None:
        return next((name for name in section.names if name in self.homes), None)

    def home_of(self, target: str) -> str | None:
        file, _, anchor = target.partition("#")
        if not (file.endswith(".md") and (PROJECT / "docs" / file).exists()):
            return None
        parts = [self.part_of(section) for section in sections(file)
                 if section.names[0] == f"{file}#{anchor}"]
        return self.homes[parts[0]] if parts and parts[0] else None

    def relink(self, page: Page, file: str, link: re.Match[str]) -> str:
        text, target = link.groups()
        if "://" in target:
            return link[0]
        home = self.home_of(file + target if target.startswith("#") else
                            posixpath.normpath(posixpath.join(posixpath.dirname(file), target)))
        if not home or home == page.title:
            return text
        page.see_also.add(home)
        return reference(home) if text.endswith(".md") else f"{text} ({reference(home)})"

    def convert(self, page: Page, file: str, section: Section) -> str:
        text = "\n".join(section.lines) + "\n"
        pieces = re.split(r"(^```.*?^```$)", text, flags=re.MULTILINE | re.DOTALL)
        for index in range(0, len(pieces), 2):
            prose = re.sub(r"<picture>.*?</picture>|!\[.*?\)", "", pieces[index], flags=re.DOTALL)
            prose = LINK.sub(lambda link: self.relink(page, file, link), prose)
            pieces[index] = re.sub(r"(^\|.*\n)+", table_as_list, prose, flags=re.MULTILINE)
        return "".join(pieces)

    def add(self, page: Page, part: str, heading: str | None) -> None:
        """Adds a part. `heading`, if given, replaces its first one."""
        file = part.partition("#")[0]
        chosen = [section for section in sections(file) if self.part_of(section) == part]
        if not chosen:
            raise SystemExit(f"docs/{part} is not there; mend packaging/manual/contents.py")
        for section in chosen:
            if section is chosen[0] or section.level <= max(chosen[0].level, 2):
                page.add((section is chosen[0] and heading or section.heading).replace("`", ""))
            else:
                page.blocks.append(f"## {section.heading}")
            page.blocks.append(self.convert(page, file, section))
