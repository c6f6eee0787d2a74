"""tally.py RESULTS STAGE...: adds up the test cases of the stages that scripts/test ran.

The directory RESULTS holds STAGE.json, meson's log of cmocka programs or of fuzzers, or STAGE*.xml,
from pytest; and STAGE.status, with the exit status of a stage that came to its end.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

CMOCKA_START = re.compile(r"^\[ RUN      \] (.*)\n", re.MULTILINE)
CMOCKA_VERDICT = re.compile(r"\[ +(OK|FAILED|SKIPPED|ERROR) +\] ")
FUZZER_END = re.compile(r"^Done [1-9][0-9]* runs", re.MULTILINE)


class Case(NamedTuple):
    outcome: str
    name: str
    reason: str = ""


def with_failure_unless(succeeded: bool, cases: list[Case], name: str, reason: str) -> list[Case]:
    """A crash, a leak or a timeout fails a whole run without failing any one case in it."""
    if succeeded or any(case.outcome == "failed" for case in cases):
        return cases
    return [*cases, Case("failed", name, reason)]


def cmocka_cases(program: str, output: str) -> Iterator[Case]:
    _, *parts = CMOCKA_START.split(output)
    for name, text in zip(parts[::2], parts[1::2]):
        verdict = CMOCKA_VERDICT.search(text)
        if verdict and verdict[1] == "OK":
            yield Case("passed", f"{program} {name}")
        elif verdict and verdict[1] == "SKIPPED" and (reason := text[:verdict.start()].strip()):
            yield Case("skipped", f"{program} {name}", reason)
        elif verdict and verdict[1] == "SKIPPED":
            yield Case("failed", f"{program} {name}", "skipped without printing a reason")
        else:
            yield Case("failed", f"{program} {name}", "" if verdict else "did not end")


def meson_cases(log: Path) -> Iterator[Case]:
    for line in log.read_text().splitlines():
        run = json.loads(line)
        cases = list(cmocka_cases(run["name"], run["stdout"]))
        if FUZZER_END.search(run.get("stderr", "")):
            cases.append(Case("passed", run["name"]))
        yield from with_failure_unless(run["result"] == "OK" and bool(cases), cases, run["name"],
                                       f"{run['result']} after {len(cases)} cases")


def pytest_cases(report: Path) -> Iterator[Case]:
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{case.get('classname', '').rpartition('.')[2]} {case.get('name')}"
        if case.get("name") is None:
            yield Case("failed", "a test", "was interrupted")
        elif case.find("failure") is not None or case.find("error") is not None:
            yield Case("failed", name)
        elif (skipped := case.find("skipped")) is not None:
            yield Case("skipped", name, skipped.get("message", ""))
        else:
            yield Case("passed", name)


def stage_cases(results: Path, stage: str) -> list[Case]:
    ended = results / f"{stage}.status"
    status = ended.read_text().strip() if ended.exists() else "unknown"
    cases: list[Case] = []
    for pattern, read in ("*.json", meson_cases), ("*.xml", pytest_cases):
        for file in sorted(results.glob(stage + pattern)):
            cases += read(file)
    return with_failure_unless(status == "0" and bool(cases), cases, "the stage",
                               f"exit status {status} after {len(cases)} cases")


def main(results: str, *stages: str) -> int:
    totals: Counter[str] = Counter()
    for stage in stages:
        for case in stage_cases(Path(results), stage):
            totals[case.outcome] += 1
            if case.outcome != "passed":
                print(": ".join(filter(None, [f"{case.outcome} in {stage}", case.name,
                                              case.reason])))
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return 1 if totals["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
