"""The parts of a page that the program's help gives."""

import re
import subprocess
import textwrap
from pathlib import Path

from page import Page, code, definition, escape, reference


def paragraphs(program: Path, *command: str) -> list[str]:
    return subprocess.check_output([program, "help", *command], text=True).rstrip().split("\n\n")


def rows(text: str) -> list[tuple[str, str]]:
    """The term and the meaning of each indented row. A long term has its meaning below it."""
    text = re.sub(r"\n {8,}", "  ", text)
    return (re.findall(r"^ +(-.*?)  +(.*)", text, re.MULTILINE) or
            re.findall(r"^  (\S+) +(.*)", text, re.MULTILINE))


def commands(program: Path) -> dict[str, str]:
    """The summary of each command."""
    [listing] = [text for text in paragraphs(program) if text.startswith("Commands:")]
    return dict(rows(listing))


def styled(syntax: str) -> str:
    """What is typed as it stands goes in bold, and what is to be replaced in italics."""
    def style(found: re.Match[str]) -> str:
        return f"**{found[1]}**" if found[1] else f"*{found[2]}*" if found[2] else escape(found[0])

    return re.sub(r"(-[A-Z]\b|[a-z-][a-z-]*)|([A-Z]+)|.", style, syntax)


def blocks(text: str) -> list[str]:
    """A paragraph's prose, and then its rows."""
    prose = re.split(r"^ ", text, maxsplit=1, flags=re.MULTILINE)[0]
    return [escape(prose.strip()),
            *(definition(styled(term), escape(meaning)) for term, meaning in rows(text))]


def add_help(page: Page, program: Path, *command: str) -> list[str]:
    """Adds the synopsis, description and options. Returns the examples, which come last."""
    usage, *rest = paragraphs(program, *command)
    forms = usage.removeprefix("Usage:").split("\n")
    page.add("synopsis", *(styled(form.strip()) for form in forms))
    page.add("description")
    examples = []
    for text in rest:
        title, _, body = text.partition("\n")
        if title == "Examples:":
            examples.append(code(textwrap.dedent(body)))
        elif title == "Commands:":
            page.add("commands", *(definition(
                f"**{name}**" if name == "help" else reference(f"hindcast-{name}(1)"), summary)
                for name, summary in rows(body)))
        elif re.match(r" +-", body):
            if "# OPTIONS" not in page.blocks:
                page.add("options")
            page.blocks += [f"## {title[:-1]}"] * (title != "Options:") + blocks(body)
        else:
            page.blocks += blocks(text)
    return examples
