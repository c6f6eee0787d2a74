"""Asking live questions about a command that runs in a test's cgroup."""

import json
import shutil


class Live:
    """Each question lasts for as long as `errands` takes for its words, and selects its cgroup."""

    def __init__(self, hindcast, cgroup, errands, directory):
        self.hindcast = hindcast
        self.cgroup = cgroup
        # A probe goes into the file, so no other test may run the same one.
        self.errands = shutil.copy(errands, directory)

    def run(self, *arguments, errands, **options):
        return self.hindcast.run(*arguments, "--cgroup", self.cgroup.path, "--",
                                 *self.cgroup.wrap(self.errands, *errands.split()), **options)

    def lines(self, *arguments, errands):
        done = self.run(*arguments, "--json", errands=errands)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def json(self, *arguments, errands):
        answer, = self.lines(*arguments, errands=errands)
        return answer


def losses_of(answer, kind):
    return sum(loss["count"] for loss in answer.get("losses", []) if loss["kind"] == kind)
