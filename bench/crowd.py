"""Has many clients read pages from one `exhibit serve` at once, over MCP."""

import asyncio
import json
import random
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from measure import expect, shell

CLIENTS = 50
SECONDS = 10
MIN_PAGES_PER_SECOND = 2000
MAX_P99_MS = 50
MAX_MIB = 256


class Crowd:
    """Speaks HTTP by hand, since it shares its cores with the server."""

    def __init__(self, address: str, token: str, target: dict[str, Any], lines: int, changed: set[int]) -> None:
        self.address = address
        self.token = token
        self.target = target
        self.lines = lines
        self.changed = changed
        self.times: list[float] = []

    def request(self, line: int) -> bytes:
        params = {"name": "review_changes", "arguments": self.target | {"line": line}}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        head = [
            "POST /mcp HTTP/1.1",
            f"Host: {self.address}",
            f"Authorization: Bearer {self.token}",
            "Accept: application/json, text/event-stream",
            "Content-Type: application/json",
            "MCP-Protocol-Version: 2025-11-25",
            f"Content-Length: {len(body)}",
        ]
        return "\r\n".join([*head, "", body]).encode()

    async def client(self, seed: int, seconds: float) -> None:
        host, port = self.address.split(":")
        reader, writer = await asyncio.open_connection(host, port)
        chance = random.Random(seed)
        changed = sorted(self.changed)
        end = time.perf_counter() + seconds
        while True:
            line = chance.choice(changed) if chance.random() < 0.1 else chance.randrange(1, self.lines)
            started = time.perf_counter()
            writer.write(self.request(line))
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
            self.times.append(time.perf_counter() - started)
            page = json.loads(json.loads(body)["result"]["content"][0]["text"])
            expect("a page", "ERROR" in page["text"]["data"].split("\n", 1)[0], line in self.changed)
            if time.perf_counter() > end:
                break
        writer.close()

    async def read_at_once(self) -> None:
        # The first page fetches the log, hashes all of it and finds its lines.
        await self.client(0, 0)
        self.times.clear()
        await asyncio.gather(*(self.client(seed, SECONDS) for seed in range(1, CLIENTS + 1)))


def crowd(directory: Path, truth: Any) -> None:
    """The review is pushed, so the server reads the log from its remote as it would a bucket's."""
    shell("rm -rf store served", directory)
    token = shell("exhibit token create bench --scope write --store served", directory).output.strip()
    command = ["exhibit", "serve", "--json", "--store", "served", "--listen", "127.0.0.1:0"]
    with (directory / "serve.log").open("w") as log:
        server = subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, stderr=log)
    try:
        assert server.stdout
        address = json.loads(server.stdout.readline())["listen"]
        review = shell("exhibit compare base head --json", directory).reply()["id"]
        shell(f"EXHIBIT_TOKEN={token} exhibit push {review} --remote http://{address}", directory)
        source = shell(f"exhibit show {review} --full --json", directory).reply()["findings"]["files"][0]["head"]
        target = {"action": "file", "id": review, "sourceId": source["sourceId"], "blobId": source["blobId"]}
        readers = Crowd(address, token, target, truth["lines"], set(truth["changed_lines"]))
        asyncio.run(readers.read_at_once())
        status = dict(line.split(":", 1) for line in Path(f"/proc/{server.pid}/status").read_text().splitlines())
    finally:
        server.terminate()
        server.wait()

    rate = len(readers.times) / SECONDS
    p99_ms = statistics.quantiles(readers.times, n=100)[98] * 1000
    peak_mib = int(status["VmHWM"].split()[0]) / 1024
    is_met = rate >= MIN_PAGES_PER_SECOND and p99_ms < MAX_P99_MS and peak_mib < MAX_MIB
    goal = f"{MIN_PAGES_PER_SECOND:,} a second, {MAX_P99_MS} ms, {MAX_MIB} MiB{'' if is_met else ', missed'}"
    work = f"Serve {CLIENTS} clients {rate:,.0f} pages a second: the 99th percentile"
    print(f"| {work} | {p99_ms:.0f} ms | | {peak_mib:.0f} MiB | | | | | | {goal} |", flush=True)
