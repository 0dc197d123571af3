#!/usr/bin/env python
"""The `inkader` command."""

import os
import sys
from importlib.util import find_spec

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from governance.site import logs
from governance.site.errors import StartupError

SERVICES = {"worker", "scheduler"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "governance.site.settings"
    if find_spec("agents.management") is None:
        sys.exit("Another package named 'agents' is in the way. Give Inkader a venv of its own.")
    if SERVICES.intersection(sys.argv[1:2]):
        logs.capture_uncaught_exceptions()
    try:
        execute_from_command_line()
    except (StartupError, ImproperlyConfigured) as error:
        sys.exit(f"inkader: {error}")


if __name__ == "__main__":
    main()
