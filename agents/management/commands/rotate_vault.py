from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from governance.actors import SHELL
from governance.commands import ServiceCommand
from governance.privacy import vault


class Command(ServiceCommand):
    help = "Encrypt the whole vault under the first key in INKADER_VAULT_KEYS."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.VAULT_KEYS:
            raise CommandError("Put a new key first in INKADER_VAULT_KEYS, and restart Inkader.")
        count = vault.rotate(actor=SHELL)
        self.stdout.write(f"Items encrypted again: {count}. Older keys now serve only backups.")
