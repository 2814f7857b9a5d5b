"""The memory that the largest inputs take, and the room that bundles and remotes take."""

from measure import Table, expect, shell
from prepared import Workload

COMPARE = "exhibit compare base head --json"
NEAR_IDENTICAL_RUNS = 30


def size_bytes(work: Workload, path: str) -> int:
    return int(shell(f"du -sb {path}", work.directory).output.split()[0])


def million(table: Table, work: Workload) -> None:
    cost = work.job(COMPARE, after="rm -rf store")()
    count = work.truth["cases"]
    failures = len(work.truth["newly_failing"]) if "newly_failing" in work.truth else count
    expect("the headline", cost.reply()["headline"].split(" new failures")[0], f"{failures:,}")
    table.alone(f"Compare {count:,} cases, of which {failures:,} fail", cost, 800 if failures == count else 400)


def wordy(table: Table, work: Workload) -> None:
    report_bytes = size_bytes(work, "head/junit.xml")
    most_mib = 6 * report_bytes >> 20
    cost = work.job(f"{COMPARE} --export bundle", after="rm -rf store bundle")()
    expect("the headline", cost.reply()["headline"], f"{work.truth['cases']:,} new failures")
    table.alone(f"Compare and export {report_bytes / 1e6:.0f} MB of long messages", cost, most_mib)
    table.alone("Verify that bundle", work.job("exhibit verify bundle")(), most_mib)


def talkative(table: Table, work: Workload) -> None:
    cost = work.recording()()
    originals = shell(f"exhibit ls {cost.reply()['runId']} --all --json", work.directory).reply()["originals"]
    expect("originals", len(originals), work.truth["reports"] + work.truth["cases"])
    megabytes = size_bytes(work, "base") / 1e6
    table.alone(f"Record {work.truth['reports']} reports with {megabytes:,.0f} MB of their tests' output", cost, 256)


def tall(table: Table, work: Workload) -> None:
    cost = work.job(COMPARE, after="rm -rf store")()
    image = work.findings(cost)["files"][0]["image"]
    expect("changed pixels", image["differingPixels"], work.truth["changed"][0]["pixels"])
    table.alone(f"Compare two screenshots {image['headSize']['height']:,} rows tall", cost, 200)


def compact(table: Table, work: Workload) -> None:
    shell(f"rm -rf store bundle; {COMPARE} --export bundle --compact && exhibit verify bundle", work.directory)
    table.figure(f"A compact bundle of {work.truth['cases']:,} tests", size_bytes(work, "bundle") / 1e6, 4, "MB")


def remote(table: Table, work: Workload) -> None:
    """Each run has a new log of 1 MB beside the same screenshots, and is pushed from a new store, as in CI."""
    shell("rm -rf store remote run; mkdir remote; cp -r base run", work.directory)
    sizes = []
    for _ in range(NEAR_IDENTICAL_RUNS):
        shell("head -c 1000000 /dev/urandom > run/log.bin; exhibit record run; rm -rf fresh", work.directory)
        run = shell("exhibit --store fresh record run --json", work.directory).reply()["runId"]
        shell(f"exhibit --store fresh push {run} --remote remote", work.directory)
        sizes.append((size_bytes(work, "store"), size_bytes(work, "remote")))
    (first_store, first_remote), (last_store, last_remote) = sizes[0], sizes[-1]
    ratio = (last_remote - first_remote) / (last_store - first_store)
    table.figure("What a near-identical run adds to a remote, beside a store", ratio, 1.5, "times")
    shell(f"rm -rf fresh; exhibit --store fresh pull {run} --keep --remote remote", work.directory)
