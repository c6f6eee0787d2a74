"""resctrl's monitoring, simulated over FUSE for machines that lack it.

    python3 resctrl_simulator.py MOUNT CGROUP_DIRECTORY

The machine's threads are those below one real cgroup. Nothing is cached or moved until the test
says that a thread ran, so every value is known. Each line of standard input is a JSON list of the
name of a method of Machine and its arguments, and is answered by one line of JSON.
"""

import collections
import contextlib
import errno
import json
import os
import stat
import sys
import threading
from pathlib import Path

from fusepy import FUSE, FuseOSError, Operations

OCCUPANCY, TOTAL, LOCAL = EVENTS = ["llc_occupancy", "mbm_total_bytes", "mbm_local_bytes"]
DOMAINS = [0, 2]
THRESHOLD = 65536


def control_of(group):
    """A group is its path: "" or "CONTROL", or either followed by "/mon_groups/NAME"."""
    return group.partition("mon_groups/")[0].rstrip("/")


def is_monitoring(group):
    return "mon_groups/" in group


def join(*parts):
    return "/".join(filter(None, parts))


class Machine:
    def __init__(self, cgroup):
        self.cgroup = cgroup
        self.id_count = 16
        self.events = EVENTS
        self.ids = {"": 0}
        self.threads = {}  # tid: group
        self.lines = {}  # (tid, domain): (id, bytes)
        self.moved = collections.Counter()  # (id, domain, event): bytes
        self.words = {}  # (domain, event): what every monitoring group answers
        self.status = "ok"
        self.reallocated = []

    def living(self):
        found = set()
        for directory, _, _ in os.walk(self.cgroup):
            with contextlib.suppress(OSError):
                found.update(map(int, Path(directory, "cgroup.threads").read_text().split()))
        return found

    def follow_threads(self):
        """A new thread is in its creator's group. This runs before anything can change that."""
        living = self.living()
        for tid in sorted(living - self.threads.keys()):
            with contextlib.suppress(OSError):
                status = dict(line.split(":", 1)
                              for line in Path(f"/proc/{tid}/status").read_text().splitlines())
                leader = int(status["Tgid"])
                creator = leader if leader != tid else int(status["PPid"])
                self.threads[tid] = self.threads.get(creator, "")
        self.threads = {tid: group for tid, group in self.threads.items() if tid in living}

    def refuse(self, code, status):
        self.status = status
        raise FuseOSError(code)

    def occupancy(self, rmid, domain):
        return sum(size for (_, where), (owner, size) in self.lines.items()
                   if (where, owner) == (domain, rmid))

    def value(self, group, domain, event):
        if is_monitoring(group) and (domain, event) in self.words:
            return self.words[domain, event]
        ids = [rmid for other, rmid in self.ids.items() if group in (other, control_of(other))]
        if event == OCCUPANCY:
            return sum(self.occupancy(rmid, domain) for rmid in ids)
        return sum(self.moved[rmid, domain, event] for rmid in ids)

    def tasks(self, group):
        self.follow_threads()
        return sorted(tid for tid, its in self.threads.items() if group in (its, control_of(its)))

    # Tests call those that follow, and so act as other tools and as the hardware.

    def make(self, group):
        free = [rmid for rmid in range(self.id_count) if rmid not in self.ids.values()]
        clean = [rmid for rmid in free
                 if all(self.occupancy(rmid, domain) < THRESHOLD for domain in DOMAINS)]
        if not clean:
            self.refuse(errno.EBUSY if free else errno.ENOSPC, "Out of RMIDs")
        self.ids[group] = clean[0]
        self.status = "ok"

    def remove(self, group):
        self.follow_threads()
        for tid in self.tasks(group):
            self.threads[tid] = control_of(group) if is_monitoring(group) else ""
        self.ids = {other: rmid for other, rmid in self.ids.items()
                    if group not in (other, control_of(other))}

    def move(self, tid, group):
        self.follow_threads()
        if tid not in self.threads:
            self.refuse(errno.ESRCH, f"No task {tid}")
        if is_monitoring(group) and control_of(group) != control_of(self.threads[tid]):
            self.refuse(errno.EINVAL, "Can't move task to different control group")
        self.threads[tid] = group
        self.status = "ok"

    def run(self, tid, domain, cached, moved):
        """The thread fills the cache anew. Until then its lines stay charged to their old id."""
        self.follow_threads()
        rmid = self.ids[self.threads[tid]]
        self.lines[tid, domain] = (rmid, cached)
        self.moved[rmid, domain, TOTAL] += moved
        self.moved[rmid, domain, LOCAL] += moved // 2

    def answer(self, domain, event, word):
        """Has a file say a word in place of its number; with None, no longer."""
        self.words[domain, event] = word
        self.words = {key: word for key, word in self.words.items() if word}

    def reset_counters(self):
        self.moved.clear()

    def set(self, name, value):
        setattr(self, name, value)

    def state(self):
        self.follow_threads()
        return {"groups": sorted(self.ids), "threads": list(self.threads.items()),
                "reallocated": self.reallocated}


class Filesystem(Operations):
    def __init__(self, machine):
        self.machine = machine
        self.mutex = threading.Lock()

    def __call__(self, operation, path, *arguments):
        with self.mutex:
            return super().__call__(operation, path.strip("/"), *arguments)

    def group_directory(self, group):
        machine = self.machine

        def values(domain):
            return {event: lambda event=event: [machine.value(group, domain, event)]
                    for event in machine.events}

        data = {f"mon_L3_{domain:02}": {**values(domain), f"mon_sub_L3_{domain:02}": values(domain)}
                for domain in DOMAINS}
        data["mon_PERF_PKG_00"] = {"core_energy": lambda: [1.5]}
        directory = {"tasks": lambda: machine.tasks(group), "mon_data": data}
        if not is_monitoring(group):
            directory["mode"] = lambda: ["shareable"]
            directory["mon_groups"] = {os.path.basename(other): other for other in machine.ids
                                       if is_monitoring(other) and control_of(other) == group}
        if not group:
            directory.update({other: other for other in machine.ids
                              if other and not is_monitoring(other)})
            directory["info"] = {
                "last_cmd_status": lambda: [machine.status],
                "L3_MON": {"num_rmids": lambda: [machine.id_count],
                           "max_threshold_occupancy": lambda: [THRESHOLD],
                           "mon_features": lambda: [*machine.events, f"{TOTAL}_config"]}}
        return directory

    def find(self, path):
        """A directory is a dict, and a file a function that gives its lines."""
        node = self.group_directory("")
        for name in filter(None, path.split("/")):
            if callable(node) or name not in node:
                raise FuseOSError(errno.ENOENT)
            node = self.group_directory(node[name]) if isinstance(node[name], str) else node[name]
        return node

    def init(self, _):
        threading.Thread(target=self.take_commands, daemon=True).start()

    def take_commands(self):
        try:
            print(json.dumps("ready"), flush=True)
            for line in sys.stdin:
                method, *arguments = json.loads(line)
                with self.mutex:
                    print(json.dumps(getattr(self.machine, method)(*arguments)), flush=True)
        except Exception:
            sys.excepthook(*sys.exc_info())
        os._exit(1)

    def getattr(self, path, _=None):
        return {"st_mode": stat.S_IFREG | 0o644 if callable(self.find(path))
                else stat.S_IFDIR | 0o755, "st_nlink": 1}

    def readdir(self, path, _):
        return [(name, {"st_mode": stat.S_IFREG if callable(node) else stat.S_IFDIR}, 0)
                for name, node in self.find(path).items()]

    def read(self, path, size, offset, _):
        """Every file here fits in one read, and must not be seen to change during it."""
        text = b"" if offset else "".join(f"{line}\n" for line in self.find(path)()).encode()
        assert len(text) <= size
        return text

    def truncate(self, *_):
        pass

    def write(self, path, data, *_):
        group, _, file = path.rpartition("/")
        if file != "tasks" or not data.strip().isdigit():
            raise FuseOSError(errno.EINVAL)
        if not is_monitoring(group):
            self.machine.reallocated.append(int(data))
        self.machine.move(int(data), group)
        return len(data)

    def mkdir(self, path, _):
        parent = os.path.dirname(path)
        if parent and parent not in [join(control_of(group), "mon_groups")
                                     for group in self.machine.ids]:
            raise FuseOSError(errno.EPERM)
        self.machine.make(path)

    def rmdir(self, path):
        if path not in self.machine.ids:
            raise FuseOSError(errno.EPERM)
        self.machine.remove(path)


if __name__ == "__main__":
    FUSE(Filesystem(Machine(sys.argv[2])), sys.argv[1], foreground=True, nothreads=True,
         direct_io=True, entry_timeout=0, attr_timeout=0, negative_timeout=0)
