import time
from argparse import ArgumentTypeError
from contextlib import suppress
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from agents.evaluation import backtests, trials
from agents.models import Rehearsal
from governance.actors import SHELL
from governance.containment import halts
from governance.errors import Conflict
from governance.host.commands import ServiceCommand
from governance.reasons import explain
from governance.typed import numbers

POLL_SECONDS = 1
MAX_IDLE_POLLS = 30  # polls without progress, after which it says why


def dollars(text: str) -> Decimal:
    try:
        return numbers.read(text, places=4)
    except ValidationError as error:
        raise ArgumentTypeError(error.messages[0]) from error


class Command(ServiceCommand):
    help = "Plan for the mail that HubSpot has logged, and compare with the reps. Always dry."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--days", type=int, default=trials.DAYS, help="default: %(default)s")
        add("--limit", type=int, default=trials.MAILS, help="of mails (default: %(default)s)")
        add("--budget", type=dollars, metavar="USD", help="default: twice the estimate, plus one")
        add("--yes", action="store_true", help="start without asking")
        add("--resume", type=int, metavar="ID", help="go on with mail that is left or failed")

    def handle(self, *args: Any, resume: int | None, yes: bool, **options: Any) -> None:
        if resume:
            backtest = self._resume(resume, options["budget"], yes=yes)
        else:
            asked = {name: options[name] for name in ("days", "limit", "budget")}
            trial = trials.prepare(trials.Source.LOGGED, actor=SHELL, **asked)
            self.stdout.write(f"{trial.runs} mails, for about ${trial.estimate:.2f}.")
            self._confirm(trial.rehearsal.usd_budget, yes=yes)
            backtest = trials.start(trial, actor=SHELL)
        again = f"Go on with `inkader backtest --resume {backtest.pk}`."
        try:
            self._follow(backtest)
        except KeyboardInterrupt:
            with suppress(Conflict):  # it has just ended
                trials.cancel(backtest.pk, actor=SHELL)
            raise CommandError(f"Cancelled. {again}") from None
        self._report(backtest)
        if backtest.cancelled_at:
            raise CommandError(f"{explain(backtest.stop_code)} {again}")
        if failed := backtest.runs_to_retry().count():
            if not backtest.runs.filter(planned=True):
                raise CommandError(f"The model made no plan at all. Run `inkader doctor`. {again}")
            self.stdout.write(f"{failed} mails failed. {again}")

    def _resume(self, pk: int, budget: Decimal | None, *, yes: bool) -> Rehearsal:
        backtest = Rehearsal.objects.filter(source=trials.Source.LOGGED, pk=pk).first()
        if backtest is None:
            raise CommandError(f"There is no backtest {pk}.")
        self.stdout.write(f"{trials.left_in(backtest)} mails are left.")
        self._confirm(trials.budget_to_finish(backtest, budget), yes=yes)
        trials.resume(pk, actor=SHELL, budget=budget)
        return backtest

    def _confirm(self, budget: Decimal | None, *, yes: bool) -> None:
        self.stdout.write(f"It stops at ${budget}, and writes nothing to HubSpot.")
        with suppress(EOFError):
            yes = yes or input("Start? [y/N] ").strip().lower() in ("y", "yes", "j", "ja")
        if not yes:
            raise CommandError("Not started. Add --yes to start without being asked.")

    def _follow(self, backtest: Rehearsal) -> None:
        shown, idle = -1, 0
        while True:
            backtest.refresh_from_db(fields=["finished_at", "cancelled_at", "stop_code", "skipped"])
            if (done := trials.done_in(backtest)) != shown:
                self.stdout.write(f"{done} of {backtest.total} mails done.")
                self.stdout.flush()
                shown, idle = done, 0
            if backtest.finished_at:
                return
            if (idle := idle + 1) == MAX_IDLE_POLLS:
                why = "Inkader is halted." if halts.is_halted() else "Is Inkader running?"
                self.stdout.write(f"Waiting. {why} Ctrl-C cancels the backtest.")
            time.sleep(POLL_SECONDS)

    def _report(self, backtest: Rehearsal) -> None:
        summary = backtests.summarise(backtest)
        counts = summary.counts
        lines = [
            f"\nBacktest {backtest.pk}: {counts['all']} mails of {summary.days} days.",
            f"  Cost: ${trials.cost_of(backtest):.2f}",
            f"  Set aside or skipped: {counts['set_aside'] + backtest.skipped}",
            f"  Errors: {counts['failed']}",
            f"  Moves that the reps also made within a week: {counts['agree']}",
            f"  Moves on which they differ: {counts['differ']}",
            f"  Drafts: {counts['drafts']}",
            f"  Mails that no rep answered: {counts['unanswered']}",
            f"  Cards a working day: {summary.cards_a_day}",
            f"  Cost a month: ${summary.usd_a_month}",
        ]
        if topics := backtests.topics(backtest):
            lines.append("Questions that no fact answers:")
        for topic in topics:
            title = "".join(filter(str.isprintable, backtests.propose(topic.question).fact.title))
            lines.append(f"  {topic.times} x {title}")
        lines.append(f"Grade the differences at {settings.PUBLIC_URL}{backtest.get_absolute_url()}")
        self.stdout.write("\n".join(lines))
