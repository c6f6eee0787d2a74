"""tests/baseline, which holds what releases have promised. See docs/compatibility.md."""

import os

from .place import PROJECT

DIRECTORY = PROJECT / "tests/baseline"

# Set by scripts/baseline. Each test then adds what is new, once it has found the old intact.
EXTENDING = os.environ.get("HINDCAST_EXTEND_BASELINE") == "1"


def promised(name):
    """The lines of tests/baseline/NAME."""
    return set((DIRECTORY / name).read_text().splitlines())


def admit(file, additions, text):
    """Fails on `additions`; but under scripts/baseline, makes `text` the file's content."""
    if EXTENDING:
        file.write_text(text)
    elif additions:
        raise AssertionError(f"{file.relative_to(PROJECT)} lacks {', '.join(sorted(additions))}; "
                             "to promise that for ever, run `sudo scripts/baseline` and commit")


def admit_lines(name, additions, lines):
    admit(DIRECTORY / name, additions, "".join(f"{line}\n" for line in sorted(lines)))


def hold(name, found):
    """Checks a set of lines against tests/baseline/NAME."""
    gone = promised(name) - found
    assert not gone, f"tests/baseline/{name} promises {', '.join(sorted(gone))}"
    admit_lines(name, found - promised(name), found)


def shape(value, path=""):
    """Yields (path, type) for all that is in a JSON value, like (".rows[].pid", "integer")."""
    yield path, {dict: "object", list: "array", str: "string", int: "integer", float: "number",
                 bool: "boolean", type(None): "null"}[type(value)]
    if isinstance(value, list):
        for item in value:
            yield from shape(item, f"{path}[]")
    # The fields of a tracepoint are the kernel's to name.
    elif isinstance(value, dict) and not path.endswith(".fields"):
        for key, member in value.items():
            yield from shape(member, f"{path}.{key}")


def broken_keys(promises, found):
    """Describes each (path, type) of `promises` that the set `found` of such pairs breaks.

    Any value may be null, and a number may happen to be whole.
    """
    broken = []
    for path, kind in sorted(promises):
        kinds = {other for place, other in found if place == path}
        allowed = {kind, "null", "integer" if kind == "number" else kind}
        if not kinds:
            broken.append(f"{path} is missing")
        elif kinds - allowed and kind != "null":
            broken.append(f"{path} was {kind}, and is {' or '.join(sorted(kinds - allowed))}")
    return broken


def widest_types(pairs):
    """One type for each path: the one that says the most of what it can be."""
    ranked = sorted(pairs, key=lambda pair: {"null": 0, "number": 2}.get(pair[1], 1))
    return dict(ranked).items()
