"""Small suites in no language, and how to run one under `exhibit`."""

import json
import os
import subprocess
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from runners import STDOUT, TAP

NODE_MODULES = Path(__file__).parents[1] / "node_modules"


@dataclass(frozen=True)
class Suite:
    """Two files of tests. Each test is its name and its behaviour."""

    cart: tuple = (("adds", "passes"), ("bills", "passes"), ("clears", "passes"), ("drops", "passes"))
    stock: tuple = (("fills", "passes"), ("holds", "passes"))
    stock_loads: bool = True
    # The last of three rows or subtests that passes.
    limit: int = 3

    def where(self, **behaviours):
        def changed(tests):
            return tuple((name, behaviours.get(name, behaviour)) for name, behaviour in tests)

        return replace(self, cart=changed(self.cart), stock=changed(self.stock))

    def behaviours(self):
        return {behaviour for _, behaviour in self.cart + self.stock}

    def files(self, language):
        files = dict(language.project)
        for file, tests, loads in [("cart", self.cart, True), ("stock", self.stock, self.stock_loads)]:
            lines = [language.header]
            if not loads:
                lines.append(language.breakage)
            for name, behaviour in tests:
                lines.append(language.tests[behaviour].replace("NAME", name).replace("LIMIT", str(self.limit)))
            source = "\n".join(lines) + "\n"
            files[language.path.replace("FILE", file)] = source.replace("FILE", file)
        return files


@dataclass
class Outcome:
    """What a runner said, and the runs that `exhibit` made of it."""

    exit_code: int
    failures: int
    # The ids of the runs: under `run`, and under the name of each report that was recorded alone.
    runs: dict[str, str]


def exhibit(store, directory, *arguments):
    environment = os.environ | {
        "EXHIBIT_STORE": str(store),
        "PATH": f"{NODE_MODULES / '.bin'}{os.pathsep}{os.environ['PATH']}",
        "NO_COLOR": "1",
    }
    # Under this, `node --test` would report to an outer runner.
    environment.pop("NODE_TEST_CONTEXT", None)
    command = ["exhibit", *arguments]
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, check=False)


def execute(runner, suite, flags, store, directory):
    for path, source in suite.files(runner.language).items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(source)
    (directory / "node_modules").symlink_to(NODE_MODULES)

    first_report = runner.reports[0]
    collect = [] if first_report in (STDOUT, TAP) else ["--collect", first_report]
    run_id = str(uuid.uuid4())
    command = runner.command.replace("FLAGS", flags)
    done = exhibit(store, directory, "run", "--id", run_id, *collect, "--", "sh", "-c", command)
    assert done.returncode != 127, f"{runner.name} is not installed: {done.stderr}"
    (directory / STDOUT).write_text(done.stdout)
    (directory / TAP).write_text(done.stdout)

    runs = {"run": run_id}
    for report in runner.reports:
        runs[report] = record(store, directory, report)
    return Outcome(done.returncode, runner.count_failures(done.stdout + done.stderr), runs)


def record(store, directory, report):
    """Records a report as a CI job would. If the runner wrote none, the job has an empty folder."""
    path = directory / report
    if not path.exists():
        path = directory / "no-reports"
        path.mkdir(exist_ok=True)
    done = exhibit(store, directory, "record", str(path), "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["runId"]
