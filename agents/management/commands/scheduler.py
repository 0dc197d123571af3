from typing import Any

from agents import install, scheduler
from governance.commands import ServiceCommand


class Command(ServiceCommand):
    help = "Poll, sweep, seal, alert and clean up until stopped."

    def handle(self, *args: Any, **options: Any) -> None:
        install.require_same_secret()
        scheduler.serve()
