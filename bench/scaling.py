"""Compares each kind of measure and of data with the same at a tenth of the size."""

import json
from collections.abc import Callable
from pathlib import Path

from measure import Cost, Table, expect, shell

ITEMS = 10_000
# One item in so many differs at the head.
CHANGE_PERIOD = 100


def benchmarks(values: list[int]) -> str:
    samples = [(number, value + step) for number, value in enumerate(values[: len(values) // 10]) for step in range(10)]
    return "".join(f"BenchmarkN{number}x 100 {sample} ns/op\n" for number, sample in samples)


def lints(values: list[int]) -> str:
    errors = "".join(f'<error line="{line}" message="{value}" source="r"/>' for line, value in enumerate(values, 1))
    return f'<checkstyle version="1"><file name="a.js">{errors}</file></checkstyle>'


def coverage(values: list[int]) -> str:
    lines = "".join(f"DA:{line},1\nBRDA:{line},0,0,{2000 - value}\n" for line, value in enumerate(values, 1))
    return f"SF:a.js\n{lines}end_of_record\n"


def requests(values: list[int]) -> str:
    entries = [
        {"request": {"method": "GET", "url": f"https://shop.test/{number}"}, "response": {"status": value}}
        for number, value in enumerate(values)
    ]
    return json.dumps({"log": {"creator": {}, "entries": entries}})


def each(row: str, header: str = "") -> Callable[[list[int]], str]:
    return lambda values: header + "".join(row.format(number, value) for number, value in enumerate(values))


# A file's name, what writes it, and the kind of finding that it must give.
KINDS: list[tuple[str, Callable[[list[int]], str], str]] = [
    ("bench.txt", benchmarks, "metrics"),
    ("lints.xml", lints, "lints"),
    ("lcov.info", coverage, "coverage"),
    ("rows.csv", each("{},{}\n", "id,cents\n"), "files"),
    ("rows.jsonl", each('{{"id":{},"cents":{}}}\n'), "files"),
    ("rows.yaml", each("- id: {}\n  cents: {}\n"), "files"),
    ("rows.toml", each("[[rows]]\nid = {}\ncents = {}\n"), "files"),
    ("requests.har", requests, "files"),
]


def comparing(directory: Path, name: str, write: Callable[[list[int]], str], count: int) -> Callable[[], Cost]:
    sides = {"base": [1000] * count, "head": [1000 if item % CHANGE_PERIOD else 2000 for item in range(count)]}
    for side, values in sides.items():
        (directory / side).mkdir(parents=True, exist_ok=True)
        (directory / side / name).write_text(write(values))

    def run() -> Cost:
        shell("rm -rf store", directory)
        return shell("exhibit compare base head --json", directory)

    return run


def scaling(table: Table, directory: Path) -> None:
    for name, write, kind in KINDS:
        large, small = (comparing(directory / f"{name}-{size}", name, write, size) for size in (10 * ITEMS, ITEMS))
        review = table.race(f"Compare `{name}`, of {10 * ITEMS:,} items", large, ("a tenth of it", small, 12))
        expect(f"some {kind}", review.reply()["changes"][kind] > 0, True)
