"""Every stored field, classified. Export, erasure and retention all work from this list.

`personal` can be about a customer, or holds free text that can. `staff` is about the company's own
people. `plain` is about nobody once the personal fields are empty. `typed` is free text in a
setting: if it names a customer, a privacy officer can redact it, history and all.

Erasure and export search every `personal` and `typed` field for the person, and list what is
doubtful for review. A table whose rows belong to a run or to a mail says so in `run` or `mail`.
Those rows are then exported, counted, erased, held and expired with it. Any other table is read
whole each time, so it must stay small.
"""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

from django.apps import apps
from django.db import models
from django.utils.text import camel_case_to_spaces


class Fields(NamedTuple):
    personal: str = ""
    staff: str = ""
    plain: str = ""
    typed: str = ""
    # The look-up from a row to its run, or to its ticket.
    run: str = ""
    mail: str = ""
    # What becomes of such a row. `export` and `emptying` have their own code for a special one.
    fate: Literal["blanked", "deleted", "special"] = "blanked"


FIELDS = {
    "agents.Ticket": Fields(
        personal="""external_id sender sender_name subject text to reply_to cc
            quoted attachments files message_id references thread""",
        # The two keys are keyed hashes of a mail's id. They stay, so that it cannot come back.
        plain="id channel external_key mail_key kind held answered joined sent_at received_at",
        mail="pk",
        fate="special",
    ),
    "agents.Run": Fields(
        personal="""also_concerns
            address named_deal_id proposal customer customer_name contact_id contact_name
            deal_id deal_name deal_amount candidates prompt_hash summary stop_condition
            sources stop_detail picked_deal_id thread hint""",
        staff="ordered_by rep",
        plain="""id ticket origin agent rerun_of rehearsal rehearses status wait_code due_at lease
            lease_until has_turn crashes pauses stage_label policy_version model_version planned
            intent missing
            revisions model_calls model_failures tool_calls last_tool tokens cost_usd
            active_ms reserved_usd reserved_on stop_reason stop_code risk handoff created_at
            finished_at emptied_at accepted_under breaker former_portal cleared card unanswered
            fact_ids redraft_of""",
        run="pk",
        fate="special",
    ),
    "agents.Step": Fields(
        personal="arguments reason change judgement detail record_id",
        plain="""id run revision tool undoes needs_approval status code errors looks reference
            edited started_at written_at""",
        run="run",
        fate="special",
    ),
    "agents.Approval": Fields(
        personal="basis shown note mail",
        staff="decided_as decided_by",
        plain="id step tool created_at expires_at decided_at run_after",
        run="step__run",
    ),
    "agents.Handoff": Fields(
        personal="customer resolution",
        staff="resolved_by",
        plain="id card created_at resolved_at one_step",
        run="runs",
        fate="special",
    ),
    "agents.Card": Fields(
        staff="rep team taken_by told",
        # A thread's name is a run's number or a keyed hash.
        plain="""id thread created_at intent urgent assigned_at overdue news reminded due_at
            closed_at""",
    ),
    "agents.FirstAnswer": Fields(plain="id run asked_at seconds"),
    "agents.SlackAccount": Fields(
        staff="user address member name channel", plain="team checked_at"
    ),
    # Its words are in Slack only. `emptying` and `others` have them deleted there.
    "agents.SlackMessage": Fields(
        staff="user channel", plain="id card news ts posted_at digest withdrawn error due_at"
    ),
    "agents.Grade": Fields(
        personal="correction",
        staff="graded_by",
        plain="id run step right graded_at",
        run="run",
    ),
    "agents.Question": Fields(
        personal="text answer",
        plain="id run settled",
        run="run",
    ),
    "agents.Rehearsal": Fields(
        personal="prompt facts rules",
        plain="""id model policy_version source days is_whole baseline usd_budget total
            pending skipped stop_code created_at cancelled_at retried_at finished_at""",
    ),
    "agents.Result": Fields(
        personal="answer",
        plain="""id run answered_at is_ignored moves moved_first agreement has_draft makes_card
            change""",
        run="run",
    ),
    "governance.Alert": Fields(
        personal="text",
        staff="pending delivered errors",
        plain="id priority kind fold_key link run_id count muted created_at attempts due_at",
        run="run_id",
        fate="deleted",
    ),
    "governance.AuditEntry": Fields(
        personal="target detail salt",
        staff="actor",
        plain="""id format at event verb code channel run_id step_id figures digest signature
            erased_by position link""",
        run="run_id",
        fate="special",
    ),
    "governance.Example": Fields(
        personal="mail lesson",
        plain="id retired run_id created_at",
        run="run_id",
        fate="special",
    ),
    "governance.Exclusion": Fields(personal="value", plain="id kind"),
    "governance.Halt": Fields(
        personal="customer customer_name reason resume_reason",
        staff="halted_by resumed_by",
        plain="id code halted_at resumed_at",
    ),
    "governance.LegalHold": Fields(personal="email other_addresses reason", plain="id placed_at"),
    "governance.PrivacyRequest": Fields(
        personal="email contact_id remainder", plain="id kind received_on completed_at"
    ),
    "governance.RunWords": Fields(personal="tags", plain="run_id"),
    "governance.VaultItem": Fields(
        personal="sealed",
        plain="id kind run_id key_id created_at expires_at",
        run="run_id",
        fate="special",
    ),
    "governance.ApiToken": Fields(
        staff="name owner", plain="id role agent digest created_at expires_at revoked_at"
    ),
    "governance.Bookmark": Fields(staff="name owner", plain="id created_at revoked_at"),
    "governance.Invitation": Fields(staff="user made_by", plain="id digest expires_at"),
    "governance.Identity": Fields(staff="user subject address", plain="issuer"),
    "governance.Voice": Fields(staff="user signature booking_link tone"),
    "governance.Mailbox": Fields(staff="identity sealed", plain="key_id"),
    "governance.Rep": Fields(
        staff="owner_id name email user away_until deputy daily_only", plain="id active in_pilot"
    ),
    "governance.Breaker": Fields(plain="name failures paused_until"),
    "governance.Marker": Fields(plain="name value at"),
    "governance.SpendDay": Fields(plain="day spent reserved refused"),
    # The configuration. Its history has the same fields, and nothing in it expires.
    # PostgreSQL makes the stems anew whenever the words change.
    "governance.Fact": Fields(plain="id valid_until pinned stems", typed="title text file"),
    "governance.Intent": Fields(
        plain="""id name always_human max_tool_calls max_planner_revisions max_wall_time
            max_cost_tokens max_write_tools team urgent needs""",
        typed="description",
    ),
    "governance.Rule": Fields(plain="id enabled then tools", typed="name when"),
    "governance.Team": Fields(staff="members task_owner", plain="id name"),
    "governance.ModelPrice": Fields(plain="id model input output cache_write cache_read"),
    "governance.OutsideAgent": Fields(plain="id name enabled tools pipelines hourly_cap"),
    "governance.Pipeline": Fields(plain="id pipeline_id label in_pilot"),
    "governance.Policy": Fields(
        staff="alert_email draft_allow_list",
        plain="""id dry_run usd_per_day tokens_per_run tool_calls_per_run backstop_halts_all
            runs_per_customer_per_hour breaker_errors breaker_minutes model effort time_zone
            language settle_minutes human_topics colleague_domains inbox_logs_mail digest_hour
            require_totp""",
    ),
    "governance.PolicyVersion": Fields(staff="rules", plain="id created_at"),
    "governance.Prompt": Fields(plain="id", typed="text"),
    # Only definitions. A customer's values are in her runs' stored case and their steps.
    "governance.Property": Fields(plain="id object name label type choices money gone readable"),
    "governance.Stage": Fields(
        plain="id pipeline stage_id label position closed removed access new_deals requires",
        typed="use_when",
    ),
    "governance.ToolContract": Fields(
        staff="owner",
        plain="""id name input_schema output_schema effect tier scope mode
            timeout_ms max_retries backoff_ms hourly_cap idempotency why_needed bad_arguments
            masking off_switch sets values minimum maximum""",
        typed="description on_deny",
    ),
}

NOT_WORDS = {"tags", "remainder"}  # hashed or encrypted


def original(model: type[models.Model]) -> type[models.Model]:
    """For a table of history, the setting whose history it is."""
    return getattr(model, "instance_type", model)


def is_setting(model: type[models.Model]) -> bool:
    return bool(FIELDS[original(model)._meta.label].typed)


def searched(model: type[models.Model]) -> list[str]:
    fields = FIELDS.get(original(model)._meta.label, Fields())
    return [name for name in f"{fields.personal} {fields.typed}".split() if name not in NOT_WORDS]


def searched_models() -> list[type[models.Model]]:
    return [model for model in apps.get_models() if searched(model)]


def paths_to_run(model: type[models.Model]) -> list[str]:
    fields = FIELDS.get(model._meta.label, Fields())
    if fields.mail:  # it has runs of its own, or has joined those of an earlier mail
        return [f"{fields.mail}__{path}".removeprefix("pk__") for path in ("runs", "joined__runs")]
    return fields.run.split()


def dependent_models() -> dict[str, type[models.Model]]:
    """The tables that simply go with their run or mail, by their name in an export or receipt."""
    return {
        f"{camel_case_to_spaces(model.__name__).replace(' ', '_')}s": model
        for model in searched_models()
        if paths_to_run(model) and FIELDS[model._meta.label].fate != "special"
    }


def rows_of(
    model: type[models.Model], run_ids: Collection[int], ticket_ids: Collection[int]
) -> models.QuerySet[Any]:
    fields = FIELDS[model._meta.label]
    path, ids = (fields.mail, ticket_ids) if fields.mail else (fields.run, run_ids)
    rows = model._default_manager
    return rows.filter(pk__in=rows.filter(**{f"{path}__in": ids}).values("pk"))


def personal(model: type[models.Model]) -> list[str]:
    return FIELDS[model._meta.label].personal.split()


def blanks(model: type[models.Model]) -> dict[str, Any]:
    """For `update`: each personal field's value when it holds nothing."""
    fields = (field for field in model._meta.concrete_fields if field.name in personal(model))
    return {field.name: _blank(field) for field in fields}


def _blank(field: "models.Field[Any, Any]") -> Any:
    needs_object = isinstance(field, models.JSONField) and not (field.null or field.has_default())
    return {} if needs_object else field.get_default()
