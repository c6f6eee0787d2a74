"""The README and docs/ lead only to what is there, and their configs and commands work."""

import re
import shlex
import time
from string import Template

import pytest

from support import help
from support.place import PROJECT

pytestmark = pytest.mark.host_only("alike on every kernel")

README = PROJECT / "README.md"
DOCS = sorted(PROJECT.glob("docs/**/*.md"))


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


def links(page):
    """Each link within the project, as a file and an anchor that may be empty."""
    for target in re.findall(r'(?:\]\(|src="|srcset=")([^)"]+)', prose(page)):
        if "://" not in target:
            file, _, anchor = target.partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


def test_each_link_resolves():
    assert [(page.name, file.name, anchor)
            for page in [README, PROJECT / "CHANGELOG.md", *DOCS]
            for file, anchor in links(page)
            if not file.exists() or (anchor and anchor not in anchors(file))] == []


def test_the_readme_leads_to_each_page():
    assert set(DOCS) - {file for file, _ in links(README)} == set()


def test_each_config_is_accepted(hindcast, scope, tmp_path):
    configs = [config for page in DOCS
               for config in re.findall(r"^```ini\n(.*?)^```$", page.read_text(),
                                        re.MULTILINE | re.DOTALL)]
    assert configs
    for config in configs:
        (tmp_path / "conf").write_text(config)
        hindcast.run("daemon", "check", "--config", tmp_path / "conf")


def commands(page):
    """The arguments of each `hindcast` that begins a line of code."""
    code = re.findall(r"^```.*?^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return re.findall(r"^(?:\$ )?(?:sudo )?hindcast (.*)", "".join(code), re.MULTILINE)


def test_each_command_has_the_options_that_are_shown():
    known = {name: {spelling for option in help.options(name) for spelling in option[:2]}
             for name in help.commands()}
    shown = [shlex.split(line.partition(" -- ")[0], comments=True)
             for page in [README, *DOCS] for line in commands(page)]

    assert shown
    assert [(name, word) for name, *words in shown for word in words
            if re.match(r"--?[a-zA-Z]", word) and word not in known[name]] == []


def test_the_tutorials_commands_answer(hindcast, history, cgroup, workload, tmp_path):
    times = {}
    for name in "SLOW", "PAGED":
        cgroup.run(workload("spin"), 200)
        times[name] = f"@{time.time()}"
    history.settle()
    lines = commands(PROJECT / "docs/tutorial.md")

    assert len(lines) > 5
    for line in lines:
        words = shlex.split(Template(line).substitute(times).replace("/shop/api", cgroup.path))
        # The health may be degraded on a busy machine.
        done = (hindcast if "-i" in words else history).run(
            *words, cwd=tmp_path, status=None if words == ["status"] else 0)
        assert (tmp_path / words[-1]).stat().st_size if "-o" in words else done.stdout, line
