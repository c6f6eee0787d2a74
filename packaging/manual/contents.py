"""Which pages there are, and which parts of docs/ each takes. from_docs.py says how to name one."""

from pathlib import Path

from from_docs import Docs, sections
from from_header import header_page
from from_help import add_help, commands, paragraphs
from page import PROJECT, Page

# For each page, its parts in order. After a colon comes a heading in place of the part's own.
PARTS = {
    "hindcast(1)": ["reference/selectors.md: Questions", "reference/query.md#names",
                    "reference/query.md#json"],
    "hindcast-daemon(1)": ["reference/daemon.md: Overview", "reference/daemon.md#commands: Actions",
                           "reference/daemon.md#sessions", "reference/daemon.md#the-base",
                           "reference/daemon.md#as-perf"],
    "hindcast-diff(1)": ["reference/flame.md#diff: Comparing"],
    "hindcast-doctor(1)": ["reference/daemon.md#doctor: Checks"],
    "hindcast-events(1)": ["reference/live.md#events: Output"],
    "hindcast-export(1)": ["reference/query.md#export: Formats"],
    "hindcast-flame(1)": ["reference/flame.md: Overview"],
    "hindcast-fleet(1)": ["reference/fleet.md: Overview"],
    "hindcast-latency(1)": ["reference/live.md#latency: Pairs"],
    "hindcast-ps(1)": ["reference/query.md#ps: Output"],
    "hindcast-record(1)": ["reference/record.md: Overview",
                           "reference/record.md#options: Beside perf", "reference/record.md#files",
                           "reference/record.md#threads", "reference/record.md#commands",
                           "reference/record.md#dumps"],
    "hindcast-report(1)": ["reference/query.md#report: Keys",
                           "reference/live.md#report: Fields and intervals"],
    "hindcast-snapshot(1)": ["reference/query.md#snapshot: Contents"],
    "hindcast-stat(1)": ["reference/stat.md#: Overview",
                         "reference/stat.md#options: Options in detail", "reference/stat.md"],
    "hindcast-status(1)": ["reference/daemon.md#status: Health",
                           "reference/triggers.md#in-status: Triggers"],
    "hindcast-top(1)": ["reference/top.md: Overview"],
    "hindcast-why(1)": ["reference/why.md: Overview", "internals/waits.md: How waits are recorded"],
    "libhindcast(3)": ["reference/library.md: Description"],
    "hindcast.conf(5)": ["reference/config.md: Description",
                         "reference/http.md#access: HTTP",
                         "reference/stat.md#in-the-daemon: Monitors",
                         "reference/triggers.md#keys: Triggers", "reference/triggers.md#conditions",
                         "reference/fleet.md#shipping"],
    "hindcast-store(5)": ["internals/store.md: Description"],
    "hindcast-event-syntax(7)": ["reference/events.md: Description"],
    **{f"hindcast-{Path(topic).name}(7)": [f"{topic}.md: Description"] for topic in [
        "compatibility", "guides/containers", "internals/jit", "internals/symbols",
        "internals/unwinding", "reference/cache", "reference/history", "reference/hosts",
        "reference/http", "reference/limits", "reference/live", "reference/perf-data",
        "reference/security", "reference/triggers", "reference/losses", "reference/glossary"]},
}
CONFIG_SUMMARY = "what hindcast's daemon records, serves and ships"


def uncapitalised(text: str) -> str:
    return text if text[1].isupper() else text[0].lower() + text[1:]


def pages(program: Path) -> list[Page]:
    docs = Docs({part.partition(":")[0]: title for title, parts in PARTS.items() for part in parts})
    summaries = {f"hindcast-{name}(1)": summary for name, summary in commands(program).items()
                 if name != "help"}
    summaries |= {"hindcast(1)": paragraphs(program)[1].rstrip("."),
                  "hindcast.conf(5)": CONFIG_SUMMARY}
    headers = sorted(PROJECT.glob("include/hindcast/*.h"))
    made = {page.title: page for page in map(header_page, headers)}

    umbrella = made.pop("hc_hindcast(3)")
    summaries["libhindcast(3)"] = (PROJECT / "include/hindcast/hindcast.h").read_text(
        "utf-8").partition("libhindcast: ")[2].partition(".\n")[0]
    for title in summaries.keys() | PARTS.keys():
        parts = [part.partition(": ") for part in PARTS.get(title, [])]
        summary = summaries.get(title) or sections(parts[0][0])[0].heading.replace("`", "")
        page = made[title] = Page(title[:-3], int(title[-2]), uncapitalised(summary),
                                  see_also={"hindcast(1)"})
        examples = add_help(page, program, *page.name.split("-")[1:]) if page.section == 1 else []
        if examples:
            page.add("examples", *examples)
        for part, _, heading in parts:
            docs.add(page, part, heading)
    made["hindcast(1)"].see_also |= {"hindcast.conf(5)", *(title for title in PARTS
                                                           if not title.endswith("(1)"))}
    made["libhindcast(3)"].see_also |= umbrella.see_also
    return list(made.values())
