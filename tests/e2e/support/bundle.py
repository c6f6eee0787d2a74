"""A container for runc to run."""

import json
import shutil

from . import workloads
from .command import run


def write_bundle(bundle, cgroup_path):
    """A container that spins for a second in a function called in_the_box."""
    root = bundle / "root"
    root.mkdir(parents=True)
    program = workloads.write_spinner(root / "boxed", "in_the_box")
    for library in run("ldd", program).stdout.split():
        if library.startswith("/"):
            copy = root / library.lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, copy)
    (bundle / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.2",
        "root": {"path": "root"},
        "process": {"args": ["/boxed", "1000"], "cwd": "/", "user": {"uid": 0, "gid": 0}},
        "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"}],
        "linux": {"cgroupsPath": cgroup_path, "namespaces": [{"type": "mount"}, {"type": "pid"}]},
    }))
