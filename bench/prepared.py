"""A workload on disk, and the jobs that several benchmarks time on one."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import Cost, shell

GIT = "git --git-dir=peer.git -c gc.auto=0"
RESTIC = "restic -q --no-cache --repo peer.restic"


class Workload:
    def __init__(self, directory: Path, kind: str, scale: float) -> None:
        self.directory = directory / f"{kind}-{scale}"
        if not (self.directory / "truth.json").exists():
            generator = Path(__file__).with_name("workload.py")
            subprocess.run([sys.executable, generator, kind, self.directory, f"--scale={scale}"], check=True)
        self.truth = json.loads((self.directory / "truth.json").read_text())

    def job(self, script: str, after: str = ":", exits: tuple[int, ...] = (0,)) -> Callable[[], Cost]:
        """Times `script`, each time after the untimed `after`, and with the workload in the page cache."""

        def run() -> Cost:
            shell(f"{after}; find base head -type f -exec cat {{}} + >/dev/null", self.directory)
            return shell(script, self.directory, exits)

        return run

    def record(self, side: str) -> str:
        return str(shell(f"exhibit record {side} --json", self.directory).reply()["runId"])

    def findings(self, review: Cost) -> Any:
        return shell(f"exhibit show {review.reply()['id']} --full --json", self.directory).reply()["findings"]

    def recording(self) -> Callable[[], Cost]:
        return self.job("exhibit record base --json", after="rm -rf store")

    def git_add(self) -> Callable[[], Cost]:
        return self.job(f"{GIT} --work-tree=base add -A", after="rm -rf peer.git; git init -q --bare peer.git")

    def restic(self) -> Callable[[], Cost]:
        return self.job(f"{RESTIC} backup base", after=f"rm -rf peer.restic; {RESTIC} init")
