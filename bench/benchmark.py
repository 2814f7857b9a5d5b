"""Runs `exhibit` beside its peers on seeded workloads, and checks its answers against their truth."""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent import Agent
from crowd import crowd
from measure import Cost, Table, expect, shell
from prepared import GIT, RESTIC, Workload
from scaling import scaling
from sizes import compact, million, remote, talkative, tall, wordy
from workload import FLAKE_PERIOD, WORDS, timed_report

SIDES = ("base", "head")


def mcp_pages(work: Workload, review: Any, source: Any) -> Cost:
    """The median cost of a text page after the first, from anywhere in the log."""
    agent = Agent(work.directory)
    target = {"action": "file", "id": review["id"], "selectionHash": review["selectionHash"]}
    target |= {"sourceId": source["sourceId"], "blobId": source["blobId"]}
    chance = random.Random(1)
    for number in range(500):
        if number % 10 == 0:
            line = chance.choice(work.truth["changed_lines"])
        else:
            line = chance.randrange(1, work.truth["lines"])
        page = agent.call("review_changes", target | {"line": line})
        expect("a page", "ERROR" in page["text"]["data"].split("\n")[0], line in work.truth["changed_lines"])
    return agent.finish()


def log(table: Table, work: Workload) -> None:
    tar = work.job("tar -c base | zstd -q -3 -T2 > peer.zst")
    table.race("Record a log", work.recording(), ("tar, zstd -3 -T2", tar, 0.4), ("restic", work.restic(), None))
    table.race(
        "Check the log", work.job("exhibit store check"), ("restic check", work.job(f"{RESTIC} check --read-data"), 0.3)
    )
    compare = work.job(f"exhibit compare {work.record('base')} {work.record('head')} --json")
    review = table.race(
        "Compare two logs", compare, ("diff -u", work.job("diff -u base/ci.log head/ci.log", exits=(1,)), 0.5)
    )
    found, count = work.findings(review)["files"][0], len(work.truth["changed_lines"])
    expect("changed lines", (found["text"]["added"], found["text"]["removed"]), (count, count))
    b3sum = ("b3sum", work.job("b3sum head/ci.log"), 0.01)
    table.race("A page over MCP", lambda: mcp_pages(work, review.reply(), found["head"]), b3sum)


def repeats(table: Table, work: Workload) -> None:
    ours = work.job("exhibit compare base head --json", after="rm -rf store")
    git_diff = work.job("git diff --no-index --numstat base head", exits=(1,))
    review = table.race("Compare texts of repeated lines", ours, ("git diff", git_diff, 2))
    found = work.findings(review)["files"][0]["text"]
    expect("as many lines added as removed", found["added"], found["removed"])
    expect("some lines kept", found["added"] < work.truth["lines"], True)


def small(table: Table, work: Workload) -> None:
    table.race(
        "Record small files", work.recording(), ("git add", work.git_add(), 0.18), ("restic", work.restic(), None)
    )
    table.race("Check the small files", work.job("exhibit store check"), ("git fsck", work.job(f"{GIT} fsck"), 0.4))
    ours = work.job("exhibit record head --json", after="rm -rf store; exhibit record base")
    first = f"rm -rf peer.git; git init -q --bare peer.git; {GIT} --work-tree=base add -A"
    head = table.race(
        "Record them with 1% changed", ours, ("git add", work.job(f"{GIT} --work-tree=head add -A", first), 0.35)
    )
    review = shell(f"exhibit compare base {head.reply()['runId']} --json", work.directory)
    expect("changed files", sorted(file["name"] for file in work.findings(review)["files"]), work.truth["changed"])


def shots(table: Table, work: Workload) -> None:
    table.race("Record screenshots", work.recording(), ("git add", work.git_add(), 0.25))
    differing = [change["path"] for change in work.truth["changed"]] + work.truth["reencoded"]
    odiff = f"for name in {' '.join(differing)}; do odiff base/$name head/$name diff/$name; done"
    review = table.race(
        "Compare and export screenshots",
        work.job("exhibit compare base head --export bundle --json", after="rm -rf store bundle"),
        ("reg-cli", work.job("reg-cli head base diff -R diff/report.html -J diff/reg.json", "rm -rf diff", (1,)), 0.08),
        ("odiff, differing pairs only", work.job(odiff, "rm -rf diff; mkdir diff", (0, 22)), 1.0),
    )
    expect_images(work, review)


def all_changed(table: Table, work: Workload) -> None:
    odiff = "for name in $(ls base); do odiff base/$name head/$name diff/$name; done"
    review = table.race(
        f"Compare {work.truth['files']:,} changed screenshots",
        work.job("exhibit compare base head --json", after="rm -rf store"),
        ("odiff", work.job(odiff, "rm -rf diff; mkdir diff", (0, 22)), 0.5),
    )
    expect_images(work, review)


def expect_images(work: Workload, review: Cost) -> None:
    found = [
        (file["name"], file["image"]["differingPixels"], file["image"]["regions"])
        for file in work.findings(review)["files"]
    ]
    box = {"x": "x", "y": "y", "width": "w", "height": "h"}
    truth = [
        (one["path"], one["pixels"], [{ours: one[theirs] for ours, theirs in box.items()}])
        for one in work.truth["changed"]
    ]
    expect("changed images", sorted(found), sorted(truth))


def junit(table: Table, work: Workload) -> None:
    parse = "import xml.etree.ElementTree as E; E.parse('base/junit.xml'); E.parse('head/junit.xml')"
    ours = work.job("exhibit compare base/junit.xml head/junit.xml --json", after="rm -rf store")
    review = table.race(
        "Compare two reports", ours, ("ElementTree, parsing only", work.job(f'python3 -c "{parse}"'), 0.3)
    )
    cases = work.findings(review)["cases"]
    for change in ("newly_failing", "removed", "added"):
        names = sorted(case["name"].replace(" › ", "::") for case in cases if case["change"] == change)
        expect(change, names, sorted(work.truth[change]))


def reuse(table: Table, work: Workload) -> None:
    """Both sides have their runs, and no file was touched since they were last hashed."""
    checkout = work.directory / "base"
    if not (checkout / ".git").exists():
        (checkout / "exhibit.toml").write_text('[checks.unit]\ncommand = "true"\n')
        commit = "git add . && git -c gc.auto=0 commit -qm more"
        shell(f"git init -q -b main && {commit} && git switch -qc topic && echo new > new.txt && {commit}", checkout)
    review = "exhibit --store ../store review --export ../bundle --json"
    # Files that changed in the last three seconds are always read.
    shell(f"sleep 4; git status; rm -rf ../bundle; {review}", checkout)
    table.race(
        f"Review with all runs reused, in {work.truth['files']:,} files",
        lambda: shell(f"rm -rf ../bundle; {review}", checkout),
        ("git status", lambda: shell("git status", checkout), 3),
    )
    expect("runs", len(shell("exhibit --store ../store runs --json", checkout).reply()["runs"]), 2)


def memory(table: Table, work: Workload) -> None:
    recorded = work.recording()()
    table.alone("Record a log ten times as large", recorded, 128)
    run = recorded.reply()["runId"]
    for name, script in [
        ("Page it", f"page {run} ci.log --line {work.truth['lines']}"),
        ("Search it", f"grep {run} 'never there'"),
        ("Pack it", f"pack {run} pack.tar.zst"),
        ("Check it", "store check"),
    ]:
        table.alone(name, work.job(f"exhibit {script}", after="rm -f pack.tar.zst")(), 128)
    table.alone("Compare it with its head", work.job(f"exhibit compare {run} {work.record('head')}")(), 256)


def runs(table: Table, work: Workload) -> None:
    (work.directory / "one.tap").write_text("1..1\nok 1\n")
    for store, count in (("few", 10), ("many", 10_000)):
        fill = f"test -d {store} || seq {count} | xargs -P2 -I@ exhibit --store {store} record one.tap >/dev/null"
        shell(fill, work.directory)
    for name, script in (("List runs", "runs --limit 10"), ("Show one by prefix", "show {}")):
        jobs = []
        for store in ("many", "few"):
            run = shell(f"exhibit --store {store} runs --offset 5 --json", work.directory).reply()["runs"][0]["runId"]
            jobs.append(work.job(f"for _ in $(seq 50); do exhibit --store {store} {script.format(run[:8])}; done"))
        table.race(f"{name}, 50 times, among 10,000", jobs[0], ("among 10", jobs[1], None))


def history(table: Table, work: Workload) -> None:
    """The peer of a review is the same review by the ids of runs that name no commit, which has no history."""
    if not (work.directory / "store").exists():
        fill_history(work)
    shell("exhibit history", work.directory)
    for name, flags in (("the flakiest", "--flaky"), ("the slowest", "--slow"), ("one test", "test_7_flaky")):
        job = work.job(f"exhibit history {flags} --json")
        cost = sorted((job() for _ in range(table.rounds)), key=lambda cost: cost.wall)[table.rounds // 2]
        table.within(f"History of {work.truth['runs']:,} runs: {name}", cost, 100)
    expect("flakes", cost.reply()["tests"][0]["flakes"], work.truth["flakes"])

    # Each review has a run of its own to add to the index.
    ours = work.job(
        "exhibit compare HEAD~ HEAD --json", after="git commit -q --amend --allow-empty -m $$; exhibit record head"
    )
    shell("rm -rf plain ../detached; mkdir ../detached; cp -r base head ../detached", work.directory)
    recordings = [shell(f"exhibit --store plain record ../detached/{side} --json", work.directory) for side in SIDES]
    ids = [recording.reply()["runId"] for recording in recordings]
    peer = work.job(f"exhibit --store plain compare {ids[0]} {ids[1]}")
    review = table.race("A review with that history", ours, ("one without", peer, None))
    expect("a known flake", work.findings(review)["cases"][0]["knownFlake"], True)
    sizes = [int(shell(f"du -sb {path}", work.directory).output.split()[0]) for path in ("store/index", "store")]
    print(f"| The index is {sizes[0] / sizes[1]:.2%} of a store of {sizes[1] / 1e6:,.0f} MB |{' |' * 8} 10% |")


def fill_history(work: Workload) -> None:
    commit = "git commit -q --allow-empty -m more"
    shell("git init -q; echo '*' > .git/info/exclude; mkdir out", work.directory)
    chance = random.Random(1)
    for number in range(work.truth["runs"]):
        is_rerun = number % FLAKE_PERIOD == 2
        report = timed_report(chance, work.truth["tests"], fails=number % FLAKE_PERIOD == 1)
        (work.directory / "out/junit.xml").write_bytes(report)
        script = f"{':' if is_rerun else commit}; exhibit record out"
        subprocess.run(script, shell=True, cwd=work.directory, check=True, capture_output=True)
    shell(commit, work.directory)


def knowledge(table: Table, work: Workload) -> None:
    shell("rm -rf store; exhibit knowledge freeze base", work.directory)
    agent = Agent(work.directory)
    for term, path in work.truth["terms"].items():
        results = agent.call("search_kb", {"query": term})["results"]
        expect(f"the page of {term}", [result["path"] for result in results], [path])
    table.within(f"Search {work.truth['pages']:,} pages, for a rare word", agent.finish(), 20)

    agent = Agent(work.directory)
    for word in WORDS:
        results = agent.call("search_kb", {"query": word})["results"]
        expect(f"{word} in the first title", word in results[0]["title"], True)
    table.within("The same, for a word that most of them have", agent.finish(), 20)


def serve(_: Table, work: Workload) -> None:
    crowd(work.directory, work.truth)


def growth(table: Table, work: Workload) -> None:
    scaling(table, work.directory)


# Each benchmark, with the kind and the scale of its workload.
BENCHMARKS: dict[str, tuple[Callable[[Table, Workload], None], str, float]] = {
    "log": (log, "log", 1),
    "serve": (serve, "log", 1),
    "repeats": (repeats, "repeats", 1),
    "small": (small, "small", 1),
    "shots": (shots, "shots", 1),
    "junit": (junit, "junit", 1),
    "changed": (all_changed, "all_changed", 1),
    "reuse": (reuse, "small", 2.5),
    "million": (million, "junit", 10),
    "failing": (million, "failing", 1),
    "messages": (wordy, "messages", 1),
    "outputs": (talkative, "outputs", 1),
    "tall": (tall, "tall", 1),
    "compact": (compact, "junit", 1),
    "remote": (remote, "shots", 1),
    "memory": (memory, "log", 10),
    "runs": (runs, "junit", 0.001),
    "history": (history, "history", 1),
    "knowledge": (knowledge, "pages", 1),
    "growth": (growth, "junit", 0.001),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"some of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies each workload's size")
    parser.add_argument("--rounds", type=int, default=5, help="how many runs each median is of")
    parser.add_argument("--keep", type=Path, help="a directory outside any checkout to keep the workloads in")
    arguments = parser.parse_args()
    if lacking := [
        tool for tool in ("time", "git", "zstd", "restic", "b3sum", "odiff", "reg-cli") if not shutil.which(tool)
    ]:
        parser.error(f"install {', '.join(lacking)} first")
    os.environ.update(EXHIBIT_STORE="store", EXHIBIT_REMOTE="", RESTIC_PASSWORD="benchmark")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_NAME": "benchmark", f"GIT_{role}_EMAIL": "benchmark@example.com"})
    with tempfile.TemporaryDirectory() as temporary:
        table = Table(arguments.rounds)
        for benchmark, kind, scale in (BENCHMARKS[name] for name in arguments.only or BENCHMARKS):
            benchmark(table, Workload(arguments.keep or Path(temporary), kind, scale * arguments.scale))


if __name__ == "__main__":
    main()
