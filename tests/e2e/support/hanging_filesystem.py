"""A FUSE view of a directory that can stop answering, in a mount namespace of its own.

It reads each request before it hangs. That is the worst case: not even SIGKILL then ends the wait.
"""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path


class HangingFilesystem:
    """Shows the files of `source` at `mount`. Its end fails every request that still waits.

    With `only_for`, it hangs for that cgroup alone: any recorder of the whole host reads it too.
    """

    def __init__(self, source, mount, only_for=None):
        mount.mkdir()
        self.mount = mount
        self.process = subprocess.Popen(["unshare", "--mount", sys.executable, __file__, source,
                                         mount, only_for.path + "\n" if only_for else ""],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout.readline() == "ready\n"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def command(self, name, *arguments):
        """A command line that runs one of its programs."""
        return ["nsenter", "--mount", "--target", self.process.pid, self.mount / name, *arguments]

    def hang(self, after=0):
        """Answers that many more requests from anyone but its own programs, and then no more."""
        self._ask(after)

    def waiting(self):
        """The kinds of request that hang."""
        return self._ask("waiting")

    def recover(self):
        self._ask(None)

    def _ask(self, order):
        print(json.dumps(order), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


class Server:
    use_ns = True

    def __init__(self, source, cgroup):
        self.source = source
        self.cgroup = cgroup
        self.changed = threading.Condition()
        self.allowance = None
        self.waiting = []

    def obey(self):
        print("ready", flush=True)
        for order in map(json.loads, sys.stdin):
            with self.changed:
                if order != "waiting":
                    self.allowance = order
                    self.changed.notify_all()
                print(json.dumps(self.waiting), flush=True)
        os._exit(0)

    def hold(self, kind):
        caller = fusepy.fuse_get_context()[2]
        if os.readlink(f"/proc/{caller}/ns/mnt") == os.readlink("/proc/self/ns/mnt"):
            return
        if self.cgroup not in Path(f"/proc/{caller}/cgroup").read_text():
            return
        with self.changed:
            self.waiting.append(kind)
            self.changed.wait_for(lambda: self.allowance != 0)
            self.waiting.remove(kind)
            self.allowance = self.allowance and self.allowance - 1

    def __call__(self, kind, *arguments):
        if kind != "init":
            self.hold(kind)
        return getattr(self, kind)(*arguments)

    def init(self, _):
        threading.Thread(target=self.obey, daemon=True).start()

    def getattr(self, path, _):
        status = os.stat(self.source + path)
        return {key: getattr(status, key) for key in ["st_mode", "st_nlink", "st_size"]}

    def open(self, *_):
        return 0

    flush = open

    def read(self, path, size, offset, _):
        with open(self.source + path, "rb") as file:
            return os.pread(file.fileno(), size, offset)


if __name__ == "__main__":
    import fusepy

    fusepy.FUSE(Server(sys.argv[1], sys.argv[3]), sys.argv[2], foreground=True, ro=True,
                attr_timeout=0)
