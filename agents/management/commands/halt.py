from typing import Any

from django.core.management.base import CommandParser

from governance import halts
from governance.actors import SHELL
from governance.commands import ServiceCommand


class Command(ServiceCommand):
    help = "Halt the agent, for everyone or for one customer."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--customer", default="", help="company-<id> or contact-<id>")
        parser.add_argument("--reason", default="", help="for the audit trail")

    def handle(self, *args: Any, customer: str, reason: str, **options: Any) -> None:
        halt = halts.halt(actor=SHELL, customer=customer, reason=reason)
        self.stdout.write(f"Halted: {halt.customer or 'everything'}.")
        if halt.pk is None:
            self.stdout.write("PostgreSQL does not answer; the halt is recorded when it is back.")
