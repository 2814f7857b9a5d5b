"""Times processes, and prints each beside its peer."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Cost:
    wall: float
    cpu: float
    peak_mib: float
    output: str = ""

    def reply(self) -> Any:
        return json.loads(self.output)

    def __str__(self) -> str:
        return f"{self.wall * 1000:,.{2 if self.wall < 0.01 else 0}f} ms | {self.cpu:.2f} s | {self.peak_mib:.0f} MiB"


def shell(script: str, directory: Path, exits: tuple[int, ...] = (0,)) -> Cost:
    """Runs a script once. GNU time reports the peak, since a child of ours would inherit our own."""
    os.sync()
    with tempfile.NamedTemporaryFile("r") as usage:
        command = ["time", "-qf", "%U %S %M", "-o", usage.name, "sh", "-c", script]
        started = time.perf_counter()
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
        wall = time.perf_counter() - started
        if done.returncode not in exits:
            raise SystemExit(f"`{script}` exited with {done.returncode}: {done.stdout[-500:]}{done.stderr[-500:]}")
        user, system, peak_kib = map(float, usage.read().split())
    return Cost(wall, user + system, peak_kib / 1024, done.stdout)


def expect(what: str, found: object, truth: object) -> None:
    if found != truth:
        raise SystemExit(f"wrong answer for {what}: {found!r:.300} is not {truth!r:.300}")


@dataclass
class Table:
    rounds: int

    def __post_init__(self) -> None:
        print("| Work | Wall | CPU | Peak | Peer | Wall | CPU | Peak | Ratio | Target |\n" + "| --- " * 10 + "|")

    def race(self, work: str, ours: Callable[[], Cost], *peers: tuple[str, Callable[[], Cost], float | None]) -> Cost:
        """Runs ours and each peer in turn, prints the medians, and returns our last run."""
        rounds = [[ours(), *(peer() for _, peer, _ in peers)] for _ in range(self.rounds)]
        mine, *theirs = (
            Cost(
                statistics.median(cost.wall for cost in costs),
                statistics.median(cost.cpu for cost in costs),
                max(cost.peak_mib for cost in costs),
            )
            for costs in zip(*rounds, strict=True)
        )
        for (name, _, target), cost in zip(peers, theirs, strict=True):
            ratio = mine.wall / cost.wall
            verdict = "" if target is None else f"{target}{'' if ratio <= target else ', missed'}"
            print(
                f"| {work} | {mine} | {name} | {cost} | {ratio:.{3 if ratio < 0.1 else 2}f} | {verdict} |", flush=True
            )
        return rounds[-1][0]

    def alone(self, work: str, cost: Cost, most_mib: int) -> None:
        verdict = f"{most_mib} MiB{'' if cost.peak_mib < most_mib else ', missed'}"
        print(f"| {work} | {cost} | | | | | | {verdict} |", flush=True)

    def figure(self, work: str, value: float, most: float, unit: str) -> None:
        verdict = f"{most} {unit}{'' if value <= most else ', missed'}"
        print(f"| {work}: {value:.2f} {unit} |{' |' * 8} {verdict} |", flush=True)

    def within(self, work: str, cost: Cost, most_ms: int) -> None:
        verdict = f"{most_ms} ms{'' if cost.wall * 1000 < most_ms else ', missed'}"
        print(f"| {work} | {cost} | | | | | | {verdict} |", flush=True)
