"""How to start each runner, where its reports go, and how to read its own summary."""

import re
from dataclasses import dataclass, field

import languages

# The reports of runners that print theirs.
STDOUT = "stdout.txt"
TAP = "stdout.tap"
NEXTEST_REPORT = "target/nextest/default/junit.xml"


@dataclass(frozen=True)
class Runner:
    name: str
    language: languages.Language
    # A line for the shell. FLAGS stands for one of the three kinds of flags below.
    command: str
    reports: tuple[str, ...]
    # Matches each failure in its output. If it has a group, that is a number of them.
    failure_pattern: str
    usual_flags: str = ""
    stop_at_first_failure: str | None = None
    retry: str | None = None
    # The reports that tell a pass at the second attempt from one at the first.
    shows_flaky: tuple[str, ...] = ()
    # Behaviours of the language that this runner cannot cope with.
    lacks: tuple[str, ...] = ()
    # For each scenario, the views that cannot show it. `docs/runners.md` lists the same.
    blind_to: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def count_failures(self, output):
        matches = re.finditer(self.failure_pattern, output, re.MULTILINE)
        return sum(int(match[1]) if match.groups() else 1 for match in matches)


def mocha(name, reporter, report, shows_flaky=()):
    return Runner(
        name=name,
        language=languages.MOCHA,
        # Its exit code is its number of failures.
        command=f'mocha --reporter {reporter} FLAGS; code=$?; echo "$code failing" >&2; exit $code',
        reports=(report,),
        failure_pattern=r"^(\d+) failing",
        stop_at_first_failure="--bail",
        retry="--retries 2",
        shows_flaky=shows_flaky,
        blind_to={"mended": (report,)},
    )


def cargo(name, redirection, blind_to):
    return Runner(
        name=name,
        language=languages.RUST,
        command=f"cargo test --offline FLAGS -- --test-threads 1 {redirection}",
        usual_flags="--no-fail-fast",
        reports=(STDOUT,),
        failure_pattern=r"^test result: .* (\d+) failed",
        stop_at_first_failure="",
        lacks=("hangs",),
        blind_to=blind_to,
    )


RUNNERS = [
    Runner(
        name="pytest",
        language=languages.PYTHON,
        command="pytest -p no:cacheprovider --junitxml=junit.xml FLAGS",
        reports=("junit.xml",),
        failure_pattern=r"^=+ (\d+) failed",
        stop_at_first_failure="-x",
        retry="--reruns 2",
        shows_flaky=("junit.xml",),
    ),
    Runner(
        name="jest",
        language=languages.JEST,
        command="FLAGS jest -i --no-cache --reporters=default --reporters=jest-junit --json --outputFile=jest.json $BAIL",
        reports=("junit.xml", "jest.json"),
        failure_pattern=r"^Tests: +(\d+) failed",
        stop_at_first_failure="export BAIL=--bail;",
        retry="RETRIES=2",
        shows_flaky=("jest.json",),
        blind_to={"load on both sides": ("junit.xml",)},
    ),
    Runner(
        name="vitest",
        language=languages.VITEST,
        command="vitest run --no-cache --no-file-parallelism --reporter=default --reporter=junit --reporter=json"
        " --outputFile.junit=junit.xml --outputFile.json=vitest.json FLAGS",
        reports=("junit.xml", "vitest.json"),
        failure_pattern=r"^ +Tests +(\d+) failed",
        stop_at_first_failure="--bail 1",
        retry="--retry 2",
        shows_flaky=("vitest.json",),
    ),
    mocha("mocha-json", "json -O output=mocha.json", "mocha.json", shows_flaky=("mocha.json",)),
    mocha("mocha-xunit", "xunit -O output=junit.xml", "junit.xml"),
    mocha("mocha-tap", "tap", TAP),
    Runner(
        name="node",
        language=languages.NODE,
        command="node --test --test-reporter=tap --test-reporter-destination=stdout"
        " --test-reporter=junit --test-reporter-destination=junit.xml",
        reports=("junit.xml", TAP),
        failure_pattern=r"^# (?:fail|cancelled) (\d+)",
    ),
    Runner(
        name="tape",
        language=languages.TAPE,
        command="tape '*.test.cjs'",
        reports=(TAP,),
        blind_to={"mended": (TAP,)},
        failure_pattern=r"^# fail +(\d+)",
    ),
    Runner(
        name="playwright",
        language=languages.PLAYWRIGHT,
        command="PLAYWRIGHT_JSON_OUTPUT_FILE=e2e.json PLAYWRIGHT_JUNIT_OUTPUT_FILE=junit.xml"
        " playwright test --workers 1 --reporter=line,json,junit FLAGS",
        reports=("e2e.json", "junit.xml"),
        failure_pattern=r" (\d+) failed$",
        stop_at_first_failure="-x",
        retry="--retries 2",
        shows_flaky=("e2e.json",),
        blind_to={"mended": ("junit.xml",)},
    ),
    Runner(
        name="go",
        language=languages.GO,
        command="go test -json -vet=off -count=1 -timeout 2s FLAGS ./...",
        reports=(STDOUT,),
        failure_pattern=r'"Output":"--- FAIL',
        stop_at_first_failure="-failfast",
    ),
    Runner(
        name="gotestsum",
        language=languages.GO,
        command="gotestsum --jsonfile go.json --packages ./... FLAGS -- -vet=off -count=1 -timeout 2s",
        reports=("go.json",),
        # The summary counts every attempt, so only the first ones are counted here.
        failure_pattern=r"^=== FAIL: \S+ \S+ \(\d",
        retry="--rerun-fails=2",
        shows_flaky=("go.json",),
    ),
    cargo("cargo", "", {"mended": (STDOUT,), "load on both sides": (STDOUT,)}),
    cargo("cargo-one-stream", "2>&1", {}),
    Runner(
        name="nextest",
        language=languages.RUST,
        command="cargo nextest run --offline -j 1 FLAGS",
        usual_flags="--no-fail-fast",
        reports=(NEXTEST_REPORT,),
        failure_pattern=r"Summary .* (\d+) (?:failed|timed out)",
        stop_at_first_failure="--fail-fast",
        retry="--no-fail-fast --retries 2",
        shows_flaky=(NEXTEST_REPORT,),
        blind_to={"mended": (NEXTEST_REPORT,)},
    ),
    Runner(
        name="ctest",
        language=languages.CMAKE,
        command="ctest --output-junit junit.xml FLAGS",
        reports=("junit.xml",),
        failure_pattern=r"(\d+) tests failed out of",
        stop_at_first_failure="--stop-on-failure",
        retry="--repeat until-pass:3",
    ),
    Runner(
        name="bats",
        language=languages.BATS,
        command="FLAGS bats --tap --timing --report-formatter junit .",
        reports=("report.xml", TAP),
        failure_pattern=r"^not ok",
        retry="RETRIES=2",
        # After a retry, its JUnit formatter garbles the names.
        blind_to={"retry": ("run", "report.xml")},
    ),
    Runner(
        name="rspec",
        language=languages.RUBY,
        command="rspec --format progress --format json --out rspec.json FLAGS",
        reports=("rspec.json",),
        failure_pattern=r" examples?, (\d+) failures?",
        stop_at_first_failure="--fail-fast",
    ),
]
