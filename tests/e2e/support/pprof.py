"""Go's pprof, as the reader of our files."""

import re

from .command import run


def pprof(source, *options, **keywords):
    """What `go tool pprof` prints for a file or a URL."""
    return run("go", "tool", "pprof", "-symbolize=none", *options, source, **keywords).stdout


def flat(source, sample_type, *options, **keywords):
    """Each function's own value, from `pprof -top`."""
    text = pprof(source, "-top", "-nodefraction=0", f"-sample_index={sample_type}",
                 "-unit=count" if sample_type.endswith("samples") else "-unit=ns", *options,
                 **keywords)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +\d+\w* +\S+%  (.*)$", text, re.MULTILINE)
    return {name: int(value) for value, name in rows if int(value)}
