"""libhindcast's ABI as libabigail describes it, and how that differs from the baseline."""

import re
from xml.etree import ElementTree

from .baseline import DIRECTORY
from .command import run

BASELINE = DIRECTORY / "libhindcast.abi"

# abidw's --headers-dir goes by file name, and so takes src/capture/events.h for a public header.
# Under this label a struct becomes opaque; under any other, the parameters that point to it vanish.
PRIVATE_TYPES = """
[suppress_type]
label = Artificial private types suppression specification
type_kind = struct
source_location_not_regexp = include/hindcast/
drop = yes
"""

# Callers allocate it, and it does not tell its size.
FIXED_SIZE = "hc_error"


def describe(library, directory):
    """A file of what a program can depend on, with no path of this machine in it."""
    (directory / "private").write_text(PRIVATE_TYPES)
    run("abidw", "--suppressions", directory / "private", "--exported-interfaces-only",
        "--drop-undefined-syms", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs",
        "--no-elf-needed", "--type-id-style", "hash", "--out-file", directory / "abi", library)
    return directory / "abi"


def _structs(tree):
    return [node for node in tree.iter() if node.tag in ("class-decl", "union-decl") and len(node)]


def _without_growth(description):
    """A copy in which each struct that may grow ends where it did in the baseline."""
    old = {struct.get("name"): struct for struct in _structs(ElementTree.parse(BASELINE))}
    tree = ElementTree.parse(description)
    for struct in _structs(tree):
        if struct.get("name") in old.keys() - {FIXED_SIZE}:
            del struct[len(old[struct.get("name")]):]
            struct.set("size-in-bits", old[struct.get("name")].get("size-in-bits"))
    tree.write(description.with_suffix(".cut"))
    return description.with_suffix(".cut")


def breaks(description):
    """abidiff's account of what has gone or changed since the baseline; "" if nothing has."""
    done = run("abidiff", "--no-added-syms", "--no-default-suppression", BASELINE,
               _without_growth(description), status=None)
    if done.returncode:
        return f"{done.stdout}{done.stderr}exit status {done.returncode}"
    # To abidiff a renamed member is harmless, but a program that uses it no longer compiles.
    return "".join(f"{name} has gone\n" for name in sorted(_names(BASELINE) - _names(description)))


def versions(description):
    """The version of each function."""
    return {symbol.get("name"): symbol.get("version")
            for symbol in ElementTree.parse(description).iter("elf-symbol")}


def _names(description):
    tree = ElementTree.parse(description)
    return {*versions(description), *(node.get("name") for node in tree.iter("enumerator")),
            *(f"{struct.get('name')}.{member.get('name')}" for struct in _structs(tree)
              for member in struct.iter("var-decl"))}


def additions(description):
    """The functions, enumerators and members that the baseline lacks."""
    return _names(description) - _names(BASELINE)


def declared(headers):
    """The functions that a directory's headers declare."""
    text = "".join(header.read_text() for header in headers.iterdir())
    return set(re.findall(r"HC_API\s[^(;]*?(hc_\w+)\(", text))
