"""The checks that keep a card open, and bind a decision to what it showed."""

from tests.drills.mutation import HOSTILE, Mutation

CARDS = [
    Mutation(
        "p7_version",
        "agents/review/decisions.py",
        "if version not in (None, now.version):",
        "if False:",
        "test_p10_a_threat_that_joined",
    ),
    Mutation(
        "p7_fresh_at_the_press",
        "agents/review/decisions.py",
        "freshness.refresh(seen.card.pk)",
        "pass",
        "test_p7_a_move_is_not_approved_past",
    ),
    Mutation(
        "p7_differences_after_the_press",
        "agents/execution/executor.py",
        "binding.differences(step, change, case)",
        "{}",
        "test_p7_a_change_in_hubspot_is_shown",
    ),
    Mutation(
        "p10_answer_on_its_thread",
        "agents/review/answers.py",
        "threads.follows(headers, threads.headers_of(each))",
        "True",
        "test_p10_other_mail_touches_nothing",
    ),
    Mutation(
        "p10_answer_leaves_changes",
        "agents/review/settling.py",
        "sends_mail(step) and is_answered(step.run)",
        "is_answered(step.run)",
        "test_p10_an_answer_closes_that_contacts_draft",
    ),
    Mutation(
        "p10_press_settles_only_the_task",
        "agents/review/handoffs.py",
        "left == tasks_for_nobody(run)",
        "True",
        "test_p10_what_else_was_left_still_needs",
    ),
    Mutation(
        "p10_daily_list",
        "agents/review/cards.py",
        "unanswered=not all(mail.answered for mail in mails)",
        "unanswered=False",
        HOSTILE,
    ),
    Mutation(
        "p10_unsent_reply",
        "agents/review/settling.py",
        "update(unanswered=True)",
        "update(unanswered=False)",
        "test_p10_send_takes_earlier_mail",
    ),
    Mutation(
        "p10_reply_in_doubt",
        "agents/review/settling.py",
        "Status.STARTED, Status.UNKNOWN, Status.DONE]",
        "*Step.IN_DOUBT, Status.DONE]",
        "test_p10_earlier_mail_is_listed_again",
    ),
    Mutation(
        "p10_owner_is_there",
        "governance/access/owners.py",
        "holders.filter(is_active=True, is_staff=True)",
        "holders",
        "test_p10_the_work_of_a_rep_who_is_not_there",
    ),
]
