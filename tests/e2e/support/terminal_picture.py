"""A screen captured from tmux, as a page that a browser can photograph."""

import html
import re

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 14

BACKGROUND, FOREGROUND = "#16181d", "#d5dae2"
PALETTE = ["#16181d", "#ff6b6b", "#7ad48b", "#f0c05a", "#4a7fd0", "#cf8ef0", "#5ccfe6", "#d5dae2"]

# Like terminals, it draws these itself, since a font's would leave seams. Each is a list of
# rectangles: left, top, width and height, in eighths of a cell.
ACROSS, HEAVY, DOWN = (0, 3.8, 8, 0.45), (0, 3.3, 8, 1.4), (3.6, 4, 0.9, 4)
SHAPES = {
    **{block: [(0, 8 - size, 8, size)] for size, block in enumerate("▁▂▃▄▅▆▇█", 1)},
    "╸": [(0, 3.3, 4, 1.4)],
    "─": [ACROSS], "━": [HEAVY], "┬": [ACROSS, DOWN], "┯": [HEAVY, DOWN],
    "│": [(3.6, 0, 0.9, 8)],
    "├": [(3.6, 0, 0.9, 8), (4.5, 3.8, 3.5, 0.45)],
    "└": [(3.6, 0, 0.9, 4.25), (4.5, 3.8, 3.5, 0.45)],
}


def cells(styled):
    """Yields each character's column, row and style. None may be wide."""
    plain = {"ink": FOREGROUND, "paper": None, "weight": "normal", "opacity": 1}
    changes = {0: plain, 1: {"weight": "bold"}, 2: {"opacity": 0.55},
               39: {"ink": FOREGROUND}, 49: {"paper": None},
               **{30 + i: {"ink": colour} for i, colour in enumerate(PALETTE)},
               **{40 + i: {"paper": colour} for i, colour in enumerate(PALETTE)}}
    style = plain
    for row, line in enumerate(styled.splitlines()):
        column = 0
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                yield character, column, row, style
                column += 1
            for code in codes.split(";") if codes else []:
                style = {**style, **changes[int(code)]}


def rectangle(column, row, shape, colour, opacity=1):
    left, top, width, height = (eighths / 8 for eighths in shape)
    return (f'<rect x="{(column + left) * CELL_WIDTH}" y="{(row + top) * CELL_HEIGHT}" '
            f'width="{width * CELL_WIDTH}" height="{height * CELL_HEIGHT}" fill="{colour}" '
            f'opacity="{opacity}" shape-rendering="crispEdges"/>')


def picture_size(columns, rows):
    return columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN


def as_page(styled):
    parts = []
    for character, column, row, style in cells(styled):
        if style["paper"]:
            parts.append(rectangle(column, row, (0, 0, 8, 8), style["paper"]))
        if character in SHAPES:
            parts += [rectangle(column, row, shape, style["ink"], style["opacity"])
                      for shape in SHAPES[character]]
        elif character != " ":
            parts.append(f'<text x="{column * CELL_WIDTH}" y="{(row + 0.76) * CELL_HEIGHT}" '
                         f'fill="{style["ink"]}" opacity="{style["opacity"]}" '
                         f'font-weight="{style["weight"]}">{html.escape(character)}</text>')
    return (f'<!DOCTYPE html><meta charset="utf-8">'
            f'<body style="margin: {MARGIN}px; background: {BACKGROUND}">'
            f'<svg style="overflow: visible; font: 15px \'DejaVu Sans Mono\'">'
            f'{"".join(parts)}</svg>')
