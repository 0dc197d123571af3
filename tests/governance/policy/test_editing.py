"""Changes to the configuration, made at the same moment."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from agents.evaluation import trust
from governance.host import sql
from governance.policy import snapshots
from tests.company import NEXT_STAGE, until


def test_an_edit_during_a_change_of_several_rows_waits_and_both_hold(company):
    def edit_the_stage():
        try:
            company.set_stage(NEXT_STAGE, use_when="The budget is approved.")
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        company.set_tool("set_stage", mode="approve")
        other = pool.submit(edit_the_stage)
        until(lambda: sql.query("SELECT FROM pg_locks WHERE NOT granted"))
        company.set_stage(NEXT_STAGE, access="free")
    other.result()

    stage = snapshots.current().stage("default", NEXT_STAGE)
    assert (stage.access, stage.use_when) == ("free", "The budget is approved.")


@pytest.mark.parametrize("button", ["set_mode", "restrict", "set_dry_run"])
def test_a_button_pressed_during_an_edit_waits_and_both_hold(company, button):
    def press():
        try:
            if button == "set_dry_run":
                return trust.set_dry_run(False, actor=company.operator, reason="Ready")
            return getattr(trust, button)("set_stage", "off", actor=company.operator)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        company.set_stage(NEXT_STAGE, access="free")
        pressed = pool.submit(press)
        until(lambda: sql.query("SELECT FROM pg_locks WHERE NOT granted"))
        company.set_tool("set_stage", hourly_cap=7)
        company.set_policy(digest_hour=7)
    pressed.result()

    policy = snapshots.current()
    assert (policy.tools["set_stage"].hourly_cap, policy.digest_hour) == (7, 7)
    assert (
        not policy.dry_run if button == "set_dry_run" else policy.tools["set_stage"].mode == "off"
    )
