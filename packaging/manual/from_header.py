"""A page for a public header, which also goes by the name of each function in it."""

import re
import textwrap
from pathlib import Path

from page import Page, code, escape

FUNCTION = re.compile(r"HC_API\s[^(;]*?(hc_\w+)\(")
COMMENT = re.compile(r"/\*(.*?)\*/\s*", re.DOTALL)
WIDTH = 72


def prose(comment: str) -> list[str]:
    """A comment's paragraphs. One that is indented is code."""
    text = re.sub(r"^ \* ?", "", comment, flags=re.MULTILINE).strip(" \n")
    text_blocks = []
    for paragraph in text.split("\n\n"):
        if paragraph.startswith("\t"):
            text_blocks.append(code(textwrap.dedent(paragraph).expandtabs(4)))
        else:
            named = re.sub(r"\b(\w+)\.h\b", r"`hc_\1`(3)", paragraph)
            text_blocks.append(escape(re.sub(r"\b(hc_\w+)\(\)", r"`\1`()", named)))
    return text_blocks


def refill(declarations: str) -> str:
    """Code that fits a terminal: a long line breaks after a comma, and a comment goes above it."""
    text = re.sub(r"([,*])\n\s*(?=[a-z])", r"\1 ", declarations).replace("* hc_", "*hc_")
    text = COMMENT.sub(lambda found: re.sub(r"\s*\n\s*(\* )?", " ", found[0].rstrip()) +
                       found[0][len(found[0].rstrip()):], text)
    lines = []
    for line in text.replace("HC_API ", "").expandtabs(4).split("\n"):
        indent = " " * (len(line) - len(line.lstrip()))
        statement, opening, remark = line.partition("/*")
        if len(line) <= WIDTH:
            lines.append(line)
            continue
        lines += textwrap.wrap(opening + remark, WIDTH, initial_indent=indent,
                               subsequent_indent=indent + "   ")
        unbroken = re.sub(r"(?<=[^, ]) ", "\0", statement.rstrip())
        lines += textwrap.wrap(unbroken, WIDTH, subsequent_indent=indent + " " * 8,
                               break_long_words=False)
    return "\n".join(lines).replace("\0", " ")


def header_page(header: Path) -> Page:
    source = header.read_text("utf-8")
    opening = COMMENT.match(source)
    assert opening, f"{header} does not begin with a comment"
    introduction = prose(opening[1])
    summary = re.split(r"[.:]\s", " ".join(introduction[0].replace("\\", "").split()) + " ")[0]
    page = Page(f"hc_{header.stem}", 3, summary[0].lower() + summary[1:], FUNCTION.findall(source))
    page.see_also = {"libhindcast(3)", *(f"hc_{name}(3)" for name in
                                         re.findall(r"<hindcast/(\w+)\.h>", source))}
    page.add("synopsis", code(f"#include <hindcast/{header.name}>"),
             "Compile and link with `pkg-config --cflags --libs hindcast`.")
    page.add("description", *introduction)

    # A blank line ends a declaration, unless it is among a struct's members.
    for block in re.split(r"\n\n(?!\t)", source[opening.end():]):
        if block.startswith(("#if", "#include", "#endif")):
            continue
        comment = COMMENT.match(block)
        declarations = block[comment.end():] if comment else block
        names = ([f"{name}()" for name in FUNCTION.findall(declarations)] or
                 re.findall(r"^(?:#define )?((?:struct |enum )?(?i:hc_)\w+)", declarations,
                            re.MULTILINE))
        page.blocks += [f"## {escape(', '.join(names))}", code(refill(declarations)),
                        *(prose(comment[1]) if comment else [])]
    return page
