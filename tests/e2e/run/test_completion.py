"""Completion in a real bash, which is asked through a terminal as a user would ask it."""

import os
import pty
import re
import select
import subprocess

import pytest

from support import help
from support.place import BUILD, PATIENCE_S, PROJECT

pytestmark = pytest.mark.host_only("the kernel makes no difference")

# Ctrl-T shows the line as it stands, and empties it. Alt-* is bash's key to insert all completions.
STARTUP = f"""
source /usr/share/bash-completion/bash_completion
source '{PROJECT}/packaging/completion.bash'
bind -x '"\\C-t": printf "<<%s>>\\n" "$READLINE_LINE"; READLINE_LINE='
"""


@pytest.fixture(scope="module")
def type_in(tmp_path_factory):
    """Gives the line that some keys leave."""
    home = tmp_path_factory.mktemp("home")
    (home / ".bashrc").write_text(STARTUP)
    (home / "night base").mkdir()
    (home / "noon.data").touch()
    ours, theirs = pty.openpty()

    def press(keys):
        os.write(ours, keys.encode() + b"\x14")
        screen = ""
        while not (line := re.search(r"<<(.*)>>", screen)):
            assert select.select([ours], [], [], PATIENCE_S)[0], screen
            screen += os.read(ours, 65536).decode()
        return line[1]

    with subprocess.Popen(["bash", "--rcfile", home / ".bashrc", "-i"], cwd=home, stdin=theirs,
                          stdout=theirs, stderr=theirs, start_new_session=True,
                          env={"PATH": f"{BUILD}:/usr/bin", "HOME": home, "TERM": "dumb"}) as bash:
        press("")
        yield press
        bash.kill()
    os.close(ours)
    os.close(theirs)


def offers(type_in, line):
    return set(type_in(f"{line}\x1b*")[line.rindex(" "):].split())


def test_the_commands_are_offered(type_in):
    assert offers(type_in, "hindcast ") == set(help.choices())
    assert type_in("hindcast help sn\t") == "hindcast help snapshot "


@pytest.mark.parametrize("command", help.commands())
def test_every_option_is_offered(type_in, command):
    names = {name for _, name, _ in help.options(command) if name.startswith("--") and name != "--"}

    assert offers(type_in, f"hindcast {command} --") == names | {"--help"}


@pytest.mark.parametrize("typed, rest", [
    ("daemon rel", "oad "),
    ("daemon --config noon.data sto", "p "),
    ("daemon stop rel", ""),
    ("latency run", "queue "),
    ("fleet i", "nit "),
    ("export --format spe", "edscope "),
    ("export --format=spe", "edscope "),
    ("export spe", ""),
    ("report --by cgroup,sym", "bol "),
    ("report --by tim", "e:"),
    ("report -i noo", "n.data "),
    ("report --base n", "ight\\ base/"),
    ("report --comm noo", ""),
    ("report --since 03:12 --chi", "ldren "),
    ("diff noo", "n.data "),
    ("record -g sha256s", "um "),
    ("stat -- sha256s", "um "),
    ("nonsense --he", ""),
])
def test_a_word_is_completed(type_in, typed, rest):
    assert type_in(f"hindcast {typed}\t") == f"hindcast {typed}{rest}"


def test_a_cgroup_is_completed(type_in, cgroup):
    cgroup.child("a\\x2db")

    assert type_in(f"hindcast ps --cgroup {cgroup.path}/a\t").endswith(f"{cgroup.path}/a\\\\x2db/")
