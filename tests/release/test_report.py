"""The report on what release 0.1.0 did."""

import pytest

from tests.release.stored import RUNS

pytestmark = pytest.mark.slow


def test_a_draft_that_was_edited_then_does_not_count_as_unedited(upgraded):
    counts = upgraded.get("report/?since=2020-01-01")["counts"]
    edited = upgraded.get("report/runs/?since=2020-01-01&figure=edited")["results"]

    assert (counts["sent"]["value"], counts["unedited"]["value"]) == (1, 0)
    assert [run["id"] for run in edited] == [RUNS["sent"]["id"]]


def test_mail_that_was_waiting_for_a_person_counts_as_unanswered(upgraded):
    listed = upgraded.get("report/runs/?since=2020-01-01&figure=unanswered")["results"]

    waiting = ("denied", "change", "draft", "handoff", "handoff_again")
    assert {run["id"] for run in listed} == {RUNS[name]["id"] for name in waiting}
