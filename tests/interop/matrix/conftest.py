import json
from dataclasses import dataclass

import pytest
from runners import RUNNERS
from suites import Outcome, execute, exhibit


@dataclass
class Verdict:
    """What `exhibit` made of a base and a head, through one view of them."""

    view: str
    is_open: bool
    findings: dict

    def names(self, change):
        return [case["name"] for case in self.findings["cases"] if case["change"] == change]

    def changes(self):
        return sorted(case["change"] for case in self.findings["cases"])

    def __str__(self):
        cases = [f"{case['change']} {case['name']}" for case in self.findings["cases"]]
        gaps = [f"{gap['side']} {gap['code']}: {gap['message']}" for gap in self.findings["gaps"]]
        return "\n".join([f"through {self.view}:", *cases, *gaps])


class Bench:
    """Runs one runner's suites, each in a folder of its own, and compares them."""

    def __init__(self, runner, folders):
        self.runner = runner
        self.folders = folders
        self.store = folders.mktemp("store")
        self.bases = {}

    def run(self, suite, manner="usual_flags") -> Outcome:
        flags = getattr(self.runner, manner)
        lacking = suite.behaviours() - (self.runner.language.tests.keys() - set(self.runner.lacks))
        if lacking or flags is None:
            pytest.skip(f"{self.runner.name} has no such feature")
        return execute(self.runner, suite, flags, self.store, self.folders.mktemp("checkout"))

    def base(self, suite) -> Outcome:
        if suite not in self.bases:
            self.bases[suite] = self.run(suite)
        return self.bases[suite]

    def compare(self, base, head) -> list[Verdict]:
        verdicts = []
        for view in base.runs:
            folder = self.folders.mktemp("review")
            sides = [base.runs[view], head.runs[view]]
            done = exhibit(self.store, folder, "compare", *sides, "--export", "bundle", "--fail-on", "new-failures")
            assert done.returncode in (0, 1), done.stderr
            findings = json.loads((folder / "bundle/findings.json").read_text())
            verdicts.append(Verdict(view, done.returncode == 0, findings))
        return verdicts


# With xdist's `loadgroup`, one worker has all of a runner's scenarios, and so runs each base once.
@pytest.fixture(
    scope="session",
    params=[pytest.param(runner, id=runner.name, marks=pytest.mark.xdist_group(runner.name)) for runner in RUNNERS],
)
def bench(request, tmp_path_factory):
    return Bench(request.param, tmp_path_factory)
