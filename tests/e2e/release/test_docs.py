"""The README and docs/ lead only to what is there, and their configs are accepted."""

import re

import pytest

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
