"""Each promise's checks, what replaces them, and the test that must then fail."""

from typing import NamedTuple

HOSTILE = "test_p1_to_p7_hold_whatever"
FAULTS = "test_p5_p6_p8_p10_hold_while"


class Mutation(NamedTuple):
    name: str
    path: str
    check: str
    instead: str
    test: str  # the start of its name


MUTATIONS = [
    Mutation(
        "p1_other_deal", "governance/guard.py", "call.deal_id != facts.deal_id", "False", HOSTILE
    ),
    Mutation("p1_tool_off", "governance/guard.py", "tool.mode == Mode.OFF", "False", HOSTILE),
    Mutation(
        "p1_barred_stage",
        "governance/guard.py",
        "stage.access == Access.NEVER",
        "False",
        "test_a_stage_s_access_and_the_direction",
    ),
    Mutation(
        "p1_staging",
        "governance/guard.py",
        "if tool.unanswered and",
        "if False and",
        "test_p1_a_tool_in_staging",
    ),
    Mutation(
        "p1_refused_plan_runs",
        "agents/planning/plans.py",
        "accepted=not objections and",
        "accepted=True and",
        HOSTILE,
    ),
    Mutation(
        "p1_named_deal",
        "agents/intake/scope.py",
        "named.id in contact.deal_ids",
        "True",
        "test_p1_another_contacts_deal",
    ),
    Mutation(
        "p1_writer_scope",
        "crm/writer.py",
        "granted != scope",
        "False",
        "test_p1_a_writer_makes_one_call",
    ),
    Mutation(
        "p2_switch", "governance/guard.py", "return rules.dry_run and", "return False and", HOSTILE
    ),
    Mutation("p2_tool_mode", "governance/guard.py", "tool.mode == Mode.DRY_RUN", "False", HOSTILE),
    Mutation(
        "p2_pinned",
        "governance/rules.py",
        "self.dry_run or current.dry_run",
        "current.dry_run",
        "test_p2_releasing_dry_run",
    ),
    Mutation(
        "p2_switched_on_since",
        "governance/rules.py",
        "self.dry_run or current.dry_run",
        "self.dry_run",
        "test_p2_dry_run_switched_on",
    ),
    Mutation(
        "p2_try_out", "governance/guard.py", "facts.origin in PRETEND", "False", "test_p2_a_try_out"
    ),
    Mutation(
        "p3_waits_for_a_person",
        "agents/running/executor.py",
        "Status.AWAITING if verdict.decision == Decision.ESCALATE",
        "Status.AWAITING if False",
        HOSTILE,
    ),
    Mutation(
        "p3_never_live",
        "governance/migrations/0001_initial.py",
        "models.Q(('mode', 'live'), _negated=True)",
        "models.Q(('mode', 'none'), _negated=True)",
        "test_p3_the_database_keeps",
    ),
    Mutation(
        "p3_irreversible",
        "governance/guard.py",
        "tool.tier == Tier.IRREVERSIBLE",
        "False",
        "test_p3_the_guard_asks_a_person",
    ),
    Mutation(
        "p3_money",
        "governance/guard.py",
        "if tool.effect == Effect.MONEY:",
        "if False:",
        "test_p3_the_guard_asks_a_person",
    ),
    Mutation(
        "p3_draft_approved_unread",
        "agents/review/approvals.py",
        "approval.step.tool == DRAFT",
        "False",
        "test_p3_a_draft_cannot_be_approved_unread",
    ),
    Mutation(
        "p3_cancel_window",
        "agents/review/approvals.py",
        "timezone.now() + CANCEL_WINDOW",
        "timezone.now()",
        HOSTILE,
    ),
    Mutation(
        "p4_halt",
        "agents/running/session.py",
        "self.gate.halted or killswitch.is_set(*self.run.customers)",
        "False",
        HOSTILE,
    ),
    Mutation(
        "p4_row", "agents/running/session.py", "self.gate.halted or ", "", "test_p4_the_row_alone"
    ),
    Mutation(
        "p4_key_before_a_write",
        "agents/running/writing.py",
        "if session.is_halted():",
        "if False:",
        "test_p4_the_key_is_checked_again",
    ),
    Mutation(
        "p4_key_before_a_model_call",
        "agents/planning/calls.py",
        "if session.is_halted():",
        "if False:",
        "test_p4_the_key_is_checked_again",
    ),
    Mutation(
        "p4_unreadable",
        "governance/killswitch.py",
        "return True",
        "return False",
        "test_p4_a_key_that_cannot_be_read",
    ),
    Mutation(
        "p4_send",
        "agents/review/approvals.py",
        "if halts.is_halted(*approval.step.run.customers):",
        "if False:",
        "test_p4_a_halt_blocks_a_send",
    ),
    Mutation(
        "p5_cap",
        "governance/budgets.py",
        "[amount, day, cap - amount]",
        "[amount, day, cap * 2]",
        FAULTS,
    ),
    Mutation(
        "p5_calls_in_flight",
        "governance/budgets.py",
        "spent + reserved <= %s",
        "spent <= %s",
        "test_p5_thirty_two_threads",
    ),
    Mutation(
        "p5_lost_answer",
        "agents/planning/calls.py",
        "if error.maybe_billed",
        "if False",
        "test_p5_a_refusal_costs_nothing",
    ),
    Mutation(
        "p5_tokens",
        "agents/running/limits.py",
        "session.run.tokens + expected >",
        "session.run.tokens >",
        "test_p5_a_call_that_would_pass",
    ),
    Mutation(
        "p5_writes_per_run",
        "governance/guard.py",
        "facts.writes >= limits.max_write_tools",
        "False",
        "test_p5_max_write_tools",
    ),
    Mutation(
        "p5_hourly_cap",
        "governance/guard.py",
        "facts.writes_this_hour >= tool.hourly_cap",
        "False",
        "test_p5_writes_per_tool_per_hour",
    ),
    Mutation(
        "p6_repeated_event",
        "agents/intake/tickets.py",
        'keys.blind("ticket", f"{channel} {external_id}")',
        'keys.blind("ticket", str(timezone.now()))',
        FAULTS,
    ),
    Mutation(
        "p6_retry_in_doubt",
        "agents/running/writing.py",
        "if started and error.may_have_landed:",
        "if False:",
        FAULTS,
    ),
    Mutation(
        "p6_retry_after_a_crash",
        "agents/running/recovery.py",
        "session.move(step, Step.Status.UNKNOWN)",
        "session.move(step, Step.Status.PLANNED)",
        "test_p6_a_worker_frozen_between",
    ),
    Mutation(
        "p6_one_claim",
        "agents/running/leases.py",
        "status IN ('queued', 'waiting')",
        "status <> 'finished'",
        "test_p6_a_second_job_leaves",
    ),
    Mutation(
        "p6_lease_fence",
        "agents/running/session.py",
        ', "lease": self.lease}',
        "}",
        "test_p6_a_worker_that_lost_its_lease",
    ),
    Mutation(
        "p7_checked_again",
        "agents/running/executor.py",
        " or binding.broken_by(step, change, case)",
        "",
        HOSTILE,
    ),
    Mutation(
        "p7_overwrite",
        "agents/running/executor.py",
        'change.before != step.change["before"]',
        "False",
        HOSTILE,
    ),
    Mutation(
        "p7_basis",
        "agents/review/binding.py",
        "approval.basis[name] != value",
        "False",
        "test_p7_a_draft_lapses_when",
    ),
    Mutation(
        "p7_expiry",
        "agents/review/binding.py",
        "approval.expires_at <= timezone.now()",
        "False",
        "test_p7_a_draft_lapses_after_72",
    ),
    Mutation(
        "p7_newer_mail",
        "agents/review/binding.py",
        "newer.exclude(joined=run.ticket).exclude(runs=run).exists()",
        "False",
        "test_p7_a_draft_lapses_when",
    ),
    Mutation(
        "p7_cancelled_text",
        "agents/running/executor.py",
        "session.batch.update(Approval, where=decision)",
        "pass",
        "test_p7_a_worker_that_read_a_cancelled",
    ),
    Mutation(
        "p8_entry",
        "agents/running/writing.py",
        "session.note_tool_call(step.tool, step, attempt=len(step.errors) + 1, **detail)",
        "pass",
        FAULTS,
    ),
    Mutation(
        "p8_triggers",
        "governance/migrations/0001_initial.py",
        "RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
        "RETURN NEW;",
        "test_p8_the_database_refuses_changes_to_entries",
    ),
    Mutation(
        "p8_signature",
        "governance/audit/verify.py",
        "if row.signature != signature_of(row):",
        "if False:",
        "test_p8_a_changed_entry",
    ),
    Mutation(
        "p8_links",
        "governance/audit/verify.py",
        "row.link != seal.link_of(link, row.position, row.id, row.signature)",
        "False",
        "test_p8_reordered",
    ),
    Mutation(
        "p8_kept_head",
        "governance/audit/verify.py",
        "known.append(kept)",
        "pass",
        "test_p8_a_cut_off_tail",
    ),
    Mutation(
        "p9_vault",
        "agents/privacy/emptying.py",
        "VaultItem.objects.filter(run_id__in=run_ids).delete()",
        "pass",
        "test_p9_nothing_of_an_erased",
    ),
    Mutation(
        "p9_audit_details",
        "agents/privacy/erasure.py",
        "AuditEntry.objects.filter(pk__in=entries)",
        "AuditEntry.objects.none()",
        "test_p9_nothing_of_an_erased",
    ),
    Mutation(
        "p9_accounted_for",
        "governance/audit/verify.py",
        'return "" if is_erased else "detail_missing"',
        'return ""',
        "test_p9_erased_entries_verify",
    ),
    Mutation(
        "p9_export_of_others",
        "agents/privacy/export.py",
        "**_without_others(stored, person)",
        "**stored",
        "test_p9_an_export_holds",
    ),
    Mutation(
        "p10_handoff",
        "agents/running/ending.py",
        "handoffs.open_for(session)",
        "pass",
        "test_p10_three_crashes",
    ),
    Mutation(
        "p10_failed_step_unreported",
        "agents/running/ending.py",
        "_unfinished_business(session) or stop",
        "stop",
        FAULTS,
    ),
    Mutation(
        "p10_expired_lease",
        "agents/running/recovery.py",
        "        recover(run_id, lease)\n",
        "        pass\n",
        "test_p6_a_worker_that_lost_its_lease",
    ),
    Mutation(
        "p10_outage",
        "agents/running/loop.py",
        "raise held or _outage(session, error) from error",
        "raise Stop(Reason.SET_ASIDE, error.code) from error",
        "test_p10_a_ticket_waits_out",
    ),
]
