"""Plain words for the stable codes that runs, steps, halts and audit entries carry."""

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

REASONS: dict[str, Promise] = {
    # The guard denies
    "unknown_tool": _("There is no such tool."),
    "tool_off": _("This tool is switched off."),
    "tool_in_staging": _("This tool's checklist is not complete yet."),
    "other_deal": _("The step names a deal that is not this sender's."),
    "needs_deal": _("This mail is not about one deal, so no step can name or change one."),
    "other_record": _("The step would change a record that is not this sender's."),
    "bad_arguments": _("The step's arguments are not valid."),
    "read_as_step": _("A read tool is called directly; it is not a step of a plan."),
    "step_as_read": _("This tool can only be a step of a plan."),
    "same_error_twice": _("The same call met the same error twice."),
    "human_intent": _("This kind of request always goes to a person."),
    "automatic_mail": _("An automatic mail never moves a deal or gets an answer."),
    "opted_out": _("The contact has opted out of mail."),
    "no_address": _("The contact has no address in HubSpot."),
    "only_a_draft": _("A person asked for a new draft, so the plan may hold nothing else."),
    "field_twice": _("The plan changes the same thing twice."),
    "unknown_stage": _("That is not a stage id of this deal's pipeline."),
    "stage_never": _("The agent may never move a deal to that stage."),
    "not_for_new_deals": _(
        "No new deal may start in that stage, or the mail is about an open deal already."
    ),
    "never_move": _("This deal is marked as never to be moved."),
    "rule_deny": _("One of the company's rules refuses this."),
    "date_out_of_range": _("The date is in the past or more than a year away."),
    "no_company": _("The contact has no company in HubSpot."),
    "property_unread": _("The property's present value could not be read from HubSpot."),
    "agent_off": _("This outside agent is switched off."),
    "agent_lacks_tool": _("This outside agent may not use that tool."),
    "agent_lacks_pipeline": _("There is no such deal in this outside agent's pipelines."),
    "agent_hourly_cap": _("This outside agent has handed in as many plans this hour as it may."),
    # The guard allows, or wants a person
    "allowed": _("The tool's mode allows it, and no rule objects."),
    "approved": _("A person approved it."),
    "irreversible": _("Mail cannot be recalled, so a person sends it."),
    "final_opt_out": _("An opt-out cannot be taken back, so a person confirms it."),
    "new_deal": _("A person confirms every new deal."),
    "money": _("A person confirms every change of an amount."),
    "rule_ask": _("One of the company's rules wants a person to confirm this."),
    "mode_approve": _("A person confirms each use of this tool."),
    "closed_stage": _("A person confirms every move into or out of a closed stage."),
    "backward_move": _("A person confirms every move backward."),
    "stage_needs_value": _(
        "This stage requires a value that the deal lacks, so a person gives it."
    ),
    "stage_approval": _("A person confirms every move to this stage."),
    # Limits
    "usd_per_day": _("The day's spending cap (usd_per_day) is reached."),
    "tokens_per_run": _("A run reached the backstop on tokens (tokens_per_run)."),
    "tool_calls_per_run": _("A run reached the backstop on tool calls (tool_calls_per_run)."),
    "max_tool_calls": _("The run used all the tool calls it may."),
    "max_planner_revisions": _("The agent could not plan: its plans were refused."),
    "max_wall_time": _("The run took longer than it may."),
    "max_cost_tokens": _("The run used many tokens, so a person confirms its changes."),
    "max_write_tools": _("The run has made as many changes as it may on its own."),
    "hourly_cap": _("This tool has made as many changes this hour as it may on its own."),
    "runs_per_customer": _("This customer has sent unusually many mails this hour."),
    "unpriced_model": _("The model has no price, so its cost cannot be capped."),
    # Intake and scope
    "human_topic": _("The mail touches a topic that always goes to a person."),
    "too_long": _("The mail is too long for the agent."),
    "too_old": _("The mail or the plan is more than a day old."),
    "unreadable": _("The mail's text could not be read from HubSpot."),
    "bulk_mail": _("It is a newsletter or other bulk mail."),
    "calendar_acceptance": _("It only accepts a calendar invitation."),
    "encrypted": _("The mail is encrypted, so the agent cannot read it."),
    "forged": _(
        "This mail may be forged: it failed its sender's DMARC check. "
        "Ask the sender by another route before you act on it."
    ),
    "has_left": _("An automatic reply says that this person has left."),
    "hard_bounce": _("Mail to this contact bounced: the address does not work."),
    "soft_bounce": _("A mail server reported a delay or a passing problem."),
    "unknown_sender": _("The sender is not a contact in HubSpot."),
    "new_sender": _(
        "The sender is not a contact in HubSpot, but seems to belong to this customer. "
        "The agent has not read the mail."
    ),
    "opt_out": _("The sender asks for no more mail. See that they get none."),
    "colleague": _("The sender is a colleague."),
    "excluded": _("The sender or the deal is on the exclusion list."),
    "outside_pilot": _("The deal or the contact is outside the pilot."),
    "no_deal": _("The contact has no open deal."),  # only in what release 0.1.0 stored
    "no_contact": _("The deal has no contact."),
    "several_deals": _("The contact has several open deals. Pick the one this mail is about."),
    "stage_not_known": _("The deal is in a stage that Inkader does not know."),
    "deal_gone": _("The deal or the contact was removed, or they are no longer linked."),
    "deal_merged": _("The deal was merged with another."),
    # Attachments
    "file_kind": _("Only PDF, Word (.docx), Excel (.xlsx), CSV and text files can be read."),
    "file_size": _("It is larger than 10 MB."),
    "file_time": _("Reading it took too long."),
    "file_memory": _("Reading it took too much memory."),
    "file_damaged": _("The file is damaged, has a password, or is not what its name says."),
    "file_empty": _("The file holds no text. A scan or a picture cannot be read."),
    "file_too_many": _("The agent reads five files at most."),
    "file_unavailable": _("It could not be fetched. The set-up check says if a scope is missing."),
    "file_not_logged": _("HubSpot logged the mail without this file."),
    "file_gone": _("An attached file is no longer stored. Attach it again."),
    # Planning
    "bad_plan": _("The plan does not have the required form."),
    "too_many_steps": _("A plan has at most five steps."),
    "unknown_intent": _("That is not one of the intents."),
    "no_plan": _("The model answered without a plan."),
    "model_refused": _("The model declined to answer."),
    "model_cut_off": _("The model's answer was cut off."),
    "model_failed": _("The model could not be reached, or refused the request."),
    "model_no_key": _("No key for the model is set."),
    "model_no_library": _("The library for the model's provider is not installed."),
    "model_timeout": _("The model did not answer in time."),
    "model_key_refused": _("The model's provider does not accept the key."),
    "model_spend_limit": _("A spending limit at the model's provider is reached."),
    "model_account": _("The account at the model's provider may not make this call."),
    "model_unknown": _("The provider does not know this model, or has retired it."),
    "model_retired": _("The provider has retired this model."),
    "model_effort": _("This model does not take the thinking effort that the policy sets."),
    "model_bad_request": _("The model's provider refuses the request."),
    "model_busy": _("The model's provider is overloaded, or asked to slow down."),
    "model_unreachable": _("The model could not be reached, or its answer was lost."),
    "trial_budget": _("Trials stop here: the last fifth of the day's cap is kept for real mail."),
    "own_budget": _("It has reached the budget that it was given."),
    "in_line": _("It waits for its turn. Real mail goes first."),
    "customer_halted": _("This customer is halted, so their mail is not rehearsed."),
    "mail_hidden": _("HubSpot hides the text of mail. Give the token the scope sales-email-read."),
    "cancelled": _("The rehearsal was cancelled."),
    "plan_denied": _("Another part of this plan was refused."),
    # Steps
    "done": _("Everything in the plan is done."),
    "nothing_to_do": _("There was nothing to do."),
    "missing_details": _("The customer must be asked for details that the mail lacks."),
    "ask_human": _("The agent asked for a person."),
    "already_so": _("HubSpot already has this value."),
    "duplicate": _("An open task with this subject already exists."),
    "already_done": _("An earlier run has already done this."),
    "replaced": _("A newer plan has replaced it."),
    "sent_by_hand": _("A person sent it from their own mail program."),
    "already_answered": _("A rep has already answered."),
    "no_owner": _("Nobody owns the deal, the contact or the company, so the task has no owner."),
    "changed_since": _("Someone changed this in HubSpot in the meantime."),
    "not_reached": _("The run stopped before this step."),
    "may_have_happened": _("This may have happened. Please check before doing it again."),
    "confirmed": _("No answer came, but reading HubSpot back shows that it happened."),
    "downloaded": _("Downloaded to send by hand. Inkader did not send it."),
    "already_gone": _("It is no longer in HubSpot."),
    "already_undone": _("It has already been undone."),
    "cannot_recall": _("Mail cannot be recalled."),
    "cannot_opt_in": _("Only the contact can subscribe again."),
    "new_deal_workflows": _("A HubSpot workflow that the new deal started cannot be recalled."),
    "later_change": _("The agent changed this again later, and that change stands."),
    "workflows_fired": _(
        "A HubSpot workflow that this move started cannot be recalled, "
        "and moving back may start another."
    ),
    "property_workflows": _(
        "A HubSpot workflow that this change started cannot be recalled, "
        "and changing it back may start another."
    ),
    "close_date_rewritten": _(
        "HubSpot rewrites the close date when a deal closes. The old date is not put back."
    ),
    "earlier_undo": _("An earlier undo goes first."),
    "undo_continues": _("The undo carries on in a moment."),
    "undo_incomplete": _(
        "Some changes could not be undone. Open the undo to see which, and to try again."
    ),
    "by_undo": _("A person asked to undo it."),
    "logs_sent_mail": _("A person sent this mail, so it is logged."),
    # Approvals
    "rejected": _("A person rejected it."),
    "expired": _("Nobody decided within 72 hours."),
    "newer_mail": _("The customer has written again."),
    "facts_changed": _("The deal or the contact has changed in HubSpot."),
    "recipient_changed": _("The contact's address has changed."),
    "dry_run": _("Dry-run was switched on."),
    # Failures
    "not_found": _("HubSpot could not find the record."),
    "refused": _("HubSpot refused the change."),
    "unauthorized": _("HubSpot does not accept the access token."),
    "forbidden": _("The HubSpot token lacks a scope."),
    "out_of_scope": _("The tool tried something outside its HubSpot scope."),
    "not_configured": _("No HubSpot token is set."),
    "rate_limited": _("HubSpot asked to slow down."),
    "daily_share": _(
        "Inkader has used its quarter of the day's HubSpot calls, and waits for room."
    ),
    "other_portal": _("The HubSpot token belongs to another portal than before."),
    "unknown_portal": _("The token is new, and HubSpot does not say which portal it opens."),
    "former_portal": _("This belongs to the HubSpot portal that Inkader has left."),
    "locked": _("The record was locked in HubSpot."),
    "moving": _("HubSpot is moving the account."),
    "server_error": _("HubSpot had an error."),
    "unreachable": _("HubSpot could not be reached."),
    "timeout": _("HubSpot did not answer in time."),
    "dropped": _("The connection broke."),
    "bad_response": _("HubSpot's answer made no sense."),
    "mail_unreachable": _("The mail server could not be reached, or refused the login."),
    "mail_refused": _("The mail server refused the mail."),
    "mail_too_large": _("The mail is larger than the mail server takes."),
    "sender_replaced": _(
        "Gmail's mail server would put its own login in your place as the sender. Download the "
        "draft, and ask for the Gmail API or Google's relay to be set up."
    ),
    "mailbox_missing": _("Connect your mailbox, then send. Your text is kept."),
    "mailbox_expired": _(
        "Inkader may no longer send from your mailbox. Reconnect it, then send again. "
        "Your text is kept."
    ),
    "crashed": _("Work on this ticket crashed three times."),
    # Waiting, and being stopped from outside
    "awaiting": _("Waiting for a person"),
    "halted": _("The agent is halted."),
    "breaker": _("Paused after several errors in a row."),
    "new_halt": _("Checking whether a new halt applies."),
    "turn": _("An earlier mail of this customer goes first."),
    "budget": _("Waiting for other model calls, so as to stay under the cap."),
    "inbox_copy": _("The mail is sent. Waiting to see whether its sender's inbox logs it."),
    "read_back": _("Waiting to check in HubSpot whether a change arrived."),
    "shutdown": _("The worker was stopped; another will carry on."),
    "by_person": _("A person halted it."),
    "by_key": _("The halt key was set in Redis."),
    "halted_merged": _("A halted customer was merged into this one. Lift that halt first."),
    "restored": _("A backup was restored."),
    "other_erased": _("It named someone whose data has been erased."),
    "before_restore": _(
        "This mail is from before a backup was restored, so it may have been handled already. "
        "Check HubSpot first."
    ),
    "erased": _("The person's data was erased."),
}

# Refusals that another try, with other arguments or later, can get past.
WORTH_RETRYING = frozenset(
    {
        "bad_arguments",
        "bad_plan",
        "date_out_of_range",
        "field_twice",
        "needs_deal",
        "not_for_new_deals",
        "other_deal",
        "plan_denied",
        "too_many_steps",
        "unknown_intent",
        "unknown_stage",
    }
)


def explain(code: str) -> str | Promise:
    return REASONS.get(code, code)
