"""Setting a backtest's runs beside what the reps did next, which is read only once they ended."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from agents.evaluation import scoring
from agents.intake import threads
from agents.mail import kinds, parsing
from agents.mail.footers import own_words
from agents.models import Rehearsal, Result, Run, Ticket
from agents.runs import simulation
from agents.tools import asks_person, sends_mail
from crm import client, inbound, objects
from crm.inbound import LoggedMail
from crm.reader import BY_API
from crm.snapshot import Snapshot
from crm.tools.set_stage import SetStage
from governance.policy import snapshots
from governance.terms import Kind

Reason = Run.StopReason
BATCH = 50
MAX_ANSWER = 8000
# Of a contact's mails, those logged just before and after theirs. An inbox logs in any order.
BEFORE, AFTER = 20, 180
REPS_SIDE = ("answer", "answered_at", "moves", "moved_first")


def next_batch(rehearsal: Rehearsal) -> list[Result]:
    """Unsaved results for some of the ended runs that have none. Raises `CrmError`."""
    runs = rehearsal.ended_runs().filter(result=None, emptied_at=None)
    found = [Result(run=run) for run in scoring.with_plans(runs)[:BATCH]]
    if rehearsal.is_backtest:
        _read_moves(found, _read_answers(found))
    else:
        _set_beside_backtest(found, rehearsal)
    for result in found:
        _judge(result, rehearsal.baseline or rehearsal)
    return found


def _mail_of(result: Result) -> Ticket:
    assert result.run.ticket is not None
    return result.run.ticket


def _read_answers(results: Sequence[Result]) -> dict[int, datetime]:
    """Fill in the reps' answers. Returns, by run, when the customer next wrote."""
    wrote_again: dict[int, datetime] = {}
    for other, contacts in _mail_around(results):
        for result in results:
            mail, run = _mail_of(result), result.run
            if run.contact_id not in contacts or other.sent_at <= mail.sent_at:
                continue
            if not other.outgoing:
                wrote_again[run.pk] = min(other.sent_at, wrote_again.get(run.pk, other.sent_at))
            elif _answers(other, mail) and other.sent_at <= (result.answered_at or other.sent_at):
                result.answer, result.answered_at = _words_of(other), other.sent_at
    return wrote_again


def _mail_around(results: Sequence[Result]) -> Iterator[tuple[LoggedMail, set[str]]]:
    """Each mail with the contacts whom it is linked to, a hundred in memory at a time."""
    contact_ids = {result.run.contact_id for result in results}
    linked = objects.links("contacts", contact_ids, "emails", timeout=client.TIMEOUT)
    whose: dict[str, set[str]] = defaultdict(set)
    for result in results:
        own, contact_id = int(_mail_of(result).logged_id), result.run.contact_id
        ids = sorted(map(int, linked.get(contact_id, ())))
        before, after = [key for key in ids if key < own], [key for key in ids if key > own]
        for key in before[-BEFORE:] + after[:AFTER]:
            whose[str(key)].add(contact_id)
    keys = list(whose)
    for start in range(0, len(keys), objects.BATCH_SIZE):
        for mail in inbound.mails_by_id(keys[start : start + objects.BATCH_SIZE]):
            yield mail, whose[mail.id]


def _answers(ours: LoggedMail, theirs: Ticket) -> bool:
    if not ours.is_sent_by_rep or ours.out_of_office or kinds.is_automatic_subject(ours.subject):
        return False
    # A mail that a rep logged by hand has no recipients, only its link to the contact.
    is_to_them = theirs.sender in (*ours.to, *ours.cc) or not ours.to
    return is_to_them and threads.follows(
        threads.headers_of_logged(ours), threads.headers_of(theirs)
    )


def _words_of(ours: LoggedMail) -> str:
    try:
        # Only its text is wanted, and a mail that was logged by hand has no sender.
        mail = parsing.compose(sender="rep@any.example", subject="", body=ours.text, html=ours.html)
    except parsing.BadMail:
        return ""
    return own_words(mail.body)[:MAX_ANSWER]


def _read_moves(results: Sequence[Result], wrote_again: dict[int, datetime]) -> None:
    deals = Snapshot()
    deals.load_history({result.run.deal_id for result in results}, SetStage.field)
    for result in results:
        run, then = result.run, _mail_of(result).received_at
        moves = [
            each
            for each in reversed(deals.history(run.deal_id, [SetStage.field]))
            if then < each.at <= then + scoring.WEEK and each.source_type != BY_API
        ]
        result.moves = [each.value for each in moves]
        result.moved_first = bool(moves) and moves[0].at <= wrote_again.get(run.pk, moves[0].at)


def _set_beside_backtest(results: Sequence[Result], rehearsal: Rehearsal) -> None:
    assert rehearsal.baseline is not None
    earlier = scoring.earlier_runs([result.run for result in results])
    policy = snapshots.current()
    policies = [simulation.as_tried(policy, each) for each in (rehearsal.baseline, rehearsal)]
    for result in results:
        before = earlier[result.run.rehearses]
        for name in REPS_SIDE:
            setattr(result, name, getattr(before.result, name))
        result.change = scoring.beside_backtest(result.run, before, *policies).change


def _judge(result: Result, backtest: Rehearsal) -> None:
    run, mail = result.run, _mail_of(result)
    plan = run.plan
    is_ours = run.stop_reason != Reason.SET_ASIDE
    result.has_draft = any(map(sends_mail, plan))
    result.makes_card = is_ours and (
        run.stop_reason not in (Reason.GOAL_REACHED, Reason.SUPERSEDED)
        or any(step.needs_approval or asks_person(step) for step in plan)
    )
    needs_answer = is_ours and mail.kind == Kind.REPLY and run.stop_code != "nothing_to_do"
    result.is_ignored = needs_answer and bool(run.contact_id) and not result.answered_at
    result.agreement = scoring.agreement(run, result, backtest)
