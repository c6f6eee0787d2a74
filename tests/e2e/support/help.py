"""What the program's help lists."""

import functools
import re

from .command import Hindcast


@functools.cache
def _help(*command):
    return Hindcast().run("help", *command).stdout.partition("\nExamples:")[0]


def choices(*command):
    """The commands; or one command's actions, presets or formats."""
    return re.findall(r"^  ([a-z][a-z.]*) ", _help(*command), re.MULTILINE)


def commands():
    return [name for name in choices() if name != "help"]


def options(command):
    """(letter, name, value) for each, like ("-o", "--output", "FILE"). What it lacks is ""."""
    return re.findall(r"^ {2,6}(?:(-\w), )?(-[\w-]+) ?(\S*)", _help(command), re.MULTILINE)


def keys():
    """Those of --by. One that takes a value ends with its colon."""
    sentence = re.search(r"The keys are ([^.]*)", _help("report"))[1]
    return [word for word in re.findall(r"[a-z][a-z-]*:?", sentence) if word != "and"]
