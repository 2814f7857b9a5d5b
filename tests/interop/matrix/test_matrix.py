"""Every runner goes through every scenario, under `exhibit run` and with each of its reports recorded alone.

The oracle is the runner's own exit code and summary.
"""

from dataclasses import replace

import pytest
from suites import Suite

GREEN = Suite()
# Most scenarios have an old failure, since a runner's exit code then says nothing of a new one.
OLD_FAILURE = GREEN.where(bills="fails")


def assert_quiet(bench, base, head):
    assert (base.exit_code, head.exit_code) == (0, 0)
    for verdict in bench.compare(base, head):
        assert verdict.is_open, str(verdict)
        assert verdict.findings["cases"] == [], str(verdict)
        assert verdict.findings["gaps"] == [], str(verdict)
        assert verdict.findings["counts"]["head"]["total"] >= 6, str(verdict)


def assert_nothing_is_called_removed(bench, base, head, scenario):
    """Checks the views that can show `scenario`, and that those which the manual says cannot still do not."""
    assert head.exit_code != 0
    for verdict in bench.compare(base, head):
        is_right = not verdict.is_open and not verdict.names("removed") + verdict.names("newly_skipped")
        assert is_right == (verdict.view not in bench.runner.blind_to.get(scenario, ())), str(verdict)


def test_green(bench):
    assert_quiet(bench, bench.base(GREEN), bench.base(GREEN))


def test_the_same_suite_from_two_folders(bench):
    assert_quiet(bench, bench.base(GREEN), bench.run(GREEN))
    for verdict in bench.compare(bench.base(OLD_FAILURE), bench.run(OLD_FAILURE)):
        assert verdict.is_open, str(verdict)
        [case] = verdict.findings["cases"]
        assert (case["change"], case["reasonChanged"]) == ("still_failing", False), case


def test_a_new_failure_beside_an_old_one(bench):
    base = bench.base(OLD_FAILURE)
    head = bench.run(OLD_FAILURE.where(fills="fails"))
    assert head.failures == base.failures + 1
    for verdict in bench.compare(base, head):
        assert not verdict.is_open, str(verdict)
        assert "fills" in verdict.names("newly_failing")[0], str(verdict)
        assert verdict.changes() == ["newly_failing", "still_failing"], str(verdict)
        assert verdict.findings["counts"]["head"]["failed"] == head.failures, str(verdict)
        assert verdict.findings["gaps"] == [], str(verdict)


def test_a_file_that_does_not_load(bench):
    head = bench.base(replace(OLD_FAILURE, stock_loads=False))
    assert_nothing_is_called_removed(bench, bench.base(OLD_FAILURE), head, "load")


def test_a_file_that_loads_on_neither_side(bench):
    broken = bench.base(replace(OLD_FAILURE, stock_loads=False))
    assert_nothing_is_called_removed(bench, broken, broken, "load on both sides")


def test_a_file_that_loads_again(bench):
    base = bench.base(replace(OLD_FAILURE, stock_loads=False))
    for verdict in bench.compare(base, bench.base(GREEN)):
        assert verdict.names("added"), str(verdict)
        assert verdict.names("removed") == [], str(verdict)
        # A base that left no report, and did not say why, is missing evidence.
        assert verdict.is_open == (verdict.view not in bench.runner.blind_to.get("mended", ())), str(verdict)


def test_a_crash_midway(bench):
    head = bench.run(OLD_FAILURE.where(clears="crashes"))
    assert_nothing_is_called_removed(bench, bench.base(OLD_FAILURE), head, "crash")


def test_a_timeout(bench):
    head = bench.run(OLD_FAILURE.where(clears="hangs"))
    base = bench.base(OLD_FAILURE)
    assert head.exit_code != 0
    for verdict in bench.compare(base, head):
        assert not verdict.is_open, str(verdict)
        failing = [case["name"] for case in verdict.findings["cases"] if case["head"] == "failed"]
        assert any("clears" in name for name in failing), str(verdict)
        assert not any("drops" in name for name in verdict.names("removed")), str(verdict)


def test_stopping_at_the_first_failure(bench):
    head = bench.run(OLD_FAILURE, "stop_at_first_failure")
    base = bench.base(OLD_FAILURE)
    assert_nothing_is_called_removed(bench, base, head, "stop")
    for verdict in bench.compare(base, head):
        assert verdict.names("not_run"), str(verdict)


def test_a_retry_that_passes(bench):
    head = bench.run(GREEN.where(clears="flaky"), "retry")
    assert head.exit_code == 0
    for verdict in views_with_retries(bench, bench.base(GREEN), head):
        assert verdict.is_open, str(verdict)
        report = bench.runner.reports[0] if verdict.view == "run" else verdict.view
        assert verdict.changes() == (["flaky"] if report in bench.runner.shows_flaky else []), str(verdict)


def test_a_retry_that_never_passes(bench):
    head = bench.run(OLD_FAILURE, "retry")
    assert head.exit_code != 0
    for verdict in views_with_retries(bench, bench.base(OLD_FAILURE), head):
        assert verdict.is_open, str(verdict)
        assert verdict.changes() == ["still_failing"], str(verdict)
    for verdict in bench.compare(bench.base(GREEN), head):
        assert not verdict.is_open, str(verdict)


def views_with_retries(bench, base, head):
    blind = bench.runner.blind_to.get("retry", ())
    return [verdict for verdict in bench.compare(base, head) if verdict.view not in blind]


@pytest.mark.parametrize("behaviour", ["rows", "subtests"])
def test_parts_of_a_test(bench, behaviour):
    green = GREEN.where(clears=behaviour)
    assert_quiet(bench, bench.base(green), bench.run(green))

    base = bench.run(replace(green, limit=2))
    head = bench.run(replace(green, limit=1))
    assert head.failures > base.failures
    for verdict in bench.compare(base, head):
        assert not verdict.is_open, str(verdict)
        assert verdict.findings["gaps"] == [], str(verdict)
        # pytest gives its subtests no names.
        [new] = [case for case in verdict.findings["cases"] if case["base"] == "passed" or "moreFailedSubtests" in case]
        assert "clears" in new["name"], str(verdict)
    for verdict in bench.compare(head, base):
        assert verdict.is_open, str(verdict)


@pytest.mark.parametrize("behaviour", ["skipped", "expected to fail"])
def test_a_test_that_is_set_aside(bench, behaviour):
    suite = GREEN.where(clears=behaviour)
    suite = replace(suite, stock=(*suite.stock, ("keeps", "passes")))
    head = bench.run(suite)
    assert_quiet(bench, head, head)
    # Beside a failure, it must not be taken for a test that the failure kept from running.
    beside_failure = bench.run(suite.where(bills="fails"))
    for verdict in bench.compare(beside_failure, beside_failure):
        assert verdict.is_open, str(verdict)
        assert verdict.findings["counts"]["head"]["failed"] == 1, str(verdict)


def test_a_test_inserted_first(bench):
    head = bench.run(replace(OLD_FAILURE, cart=(("accepts", "passes"), *OLD_FAILURE.cart)))
    for verdict in bench.compare(bench.base(OLD_FAILURE), head):
        assert verdict.is_open, str(verdict)
        assert verdict.changes() == ["added", "still_failing"], str(verdict)


def test_a_test_removed_beside_an_old_failure(bench):
    head = bench.run(replace(OLD_FAILURE, stock=OLD_FAILURE.stock[:1]))
    for verdict in bench.compare(bench.base(OLD_FAILURE), head):
        assert verdict.is_open, str(verdict)
        assert verdict.changes() == ["removed", "still_failing"], str(verdict)
