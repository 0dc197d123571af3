from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from agents.operations import install, worker
from agents.project import memory
from governance.host.commands import ServiceCommand


class Command(ServiceCommand):
    help = "Work on tickets until stopped."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--threads", type=int, default=settings.WORKER_THREADS)

    def handle(self, *args: Any, threads: int, **options: Any) -> None:
        install.require_same_secret()
        memory.share_one_heap()
        worker.serve(max(1, threads))
