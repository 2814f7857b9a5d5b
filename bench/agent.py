"""Calls the tools of one `exhibit mcp`, and times each round trip."""

import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from measure import Cost

META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


class Agent:
    def __init__(self, directory: Path) -> None:
        self.server = subprocess.Popen(["exhibit", "mcp"], cwd=directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.times: list[float] = []

    def call(self, tool: str, arguments: dict[str, Any]) -> Any:
        assert self.server.stdin and self.server.stdout
        params = {"name": tool, "arguments": arguments, "_meta": META}
        request = json.dumps({"jsonrpc": "2.0", "id": len(self.times), "method": "tools/call", "params": params})
        started = time.perf_counter()
        self.server.stdin.write(request.encode() + b"\n")
        self.server.stdin.flush()
        reply = self.server.stdout.readline()
        self.times.append(time.perf_counter() - started)
        return json.loads(json.loads(reply)["result"]["content"][0]["text"])

    def finish(self) -> Cost:
        """Ends the server, and gives the median of the calls after the first, with its peak memory."""
        assert self.server.stdin
        lines = Path(f"/proc/{self.server.pid}/status").read_text().splitlines()
        status = dict(line.split(":", 1) for line in lines)
        self.server.stdin.close()
        self.server.wait()
        return Cost(statistics.median(self.times[1:]), 0, int(status["VmHWM"].split()[0]) / 1024)
