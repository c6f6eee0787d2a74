"""A small filesystem, mounted in a namespace of its own so that it ends with its process."""

import contextlib
import fcntl
import os
import struct
import subprocess
from pathlib import Path

from .command import run
from .waiting import wait_until

SHUTDOWN = 0x8004587D  # of ext4
WITHOUT_FLUSH = 2


class Disk:
    """`mount ARGUMENTS` on `point`. Other processes reach it at `path`."""

    def __init__(self, point, *arguments):
        point.mkdir(exist_ok=True)
        self.point, self.arguments = point, arguments
        self.holder = subprocess.Popen(["unshare", "--mount", "sh", "-c", "echo && exec cat"],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.holder.stdout.readline()
        self.path = self.reach(point)
        self.run("mount", *arguments, point)

    @classmethod
    def in_memory(cls, point, size):
        return cls(point, "-t", "tmpfs", "-o", f"size={size},mode=700", "none")

    @classmethod
    def ext4(cls, point):
        image = point.with_suffix(".image")
        run("mkfs.ext4", "-q", "-b", "4096", image, "32M")
        return cls(point, "-o", "loop", image)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.holder:
            self.holder.kill()

    def reach(self, path):
        return Path(f"/proc/{self.holder.pid}/root{path}")

    def run(self, *argv, **options):
        """Runs a command in the namespace."""
        return run("nsenter", "--mount", "--target", self.holder.pid, *argv, **options)

    def fill(self):
        """Takes all the free space, until the file that this returns is removed."""
        ballast = self.path / "ballast"
        with ballast.open("ab", buffering=0) as file, contextlib.suppress(OSError):
            while True:
                file.write(bytes(1 << 16))
        return ballast

    def cut_power(self):
        """From now on nothing reaches the device, not even the journal."""
        root = os.open(self.path, os.O_RDONLY)
        fcntl.ioctl(root, SHUTDOWN, struct.pack("I", WITHOUT_FLUSH))
        os.close(root)

    def mount_again(self):
        # The kernel may close a dead process's last files a moment after it has gone.
        wait_until(lambda: self.run("umount", self.point, status=None).returncode == 0, "umount")
        self.run("mount", *self.arguments, self.point)
