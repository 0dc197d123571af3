from functools import partial
from typing import Any

from django.conf import settings

from agents.operations import install, scheduler
from governance.host.commands import ServiceCommand


class Command(ServiceCommand):
    help = "Poll, sweep, seal, alert and clean up until stopped."

    def handle(self, *args: Any, **options: Any) -> None:
        install.require_same_secret()
        if not settings.SLACK_APP:
            scheduler.serve()
            return
        from agents.slack import listener, messages  # late: they load Slack's libraries

        chore = scheduler.Chore("slack", scheduler.EACH_TICK, messages.send_due)
        scheduler.serve(listener.listen, partial(scheduler.run_lane, (chore,)))
