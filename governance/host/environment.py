"""Reads and checks the INKADER_ variables. Errors never repeat a value, as it may be secret."""

import ipaddress
import os
import re
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from governance.host.errors import StartupError

PREFIX = "INKADER_"
# django-environ would skip a line with spaces around its "=", and print it, secret and all.
ASSIGNMENT = re.compile(rf"^[ \t]*(?:export +)?({PREFIX}\w+)[ \t]*=(.*)", re.MULTILINE | re.ASCII)
# As in a shell, a comment starts at a # that follows a space, outside quotes. django-environ's
# own option would also cut a password at its #.
VALUE = re.compile(r"""(\s*"(?:\\.|[^"\\])*"|\s*'[^']*'|.*?)(?:\s+#.*)?\s*$""")


class Environment:
    def __init__(self) -> None:
        self.file = Path(os.environ.get("INKADER_ENV_FILE") or ".env").absolute()
        if os.environ.get("INKADER_ENV_FILE") and not os.path.exists(self.file):
            raise StartupError(f"INKADER_ENV_FILE names {self.file}, which does not exist.")

        # A private copy keeps the file's secrets out of os.environ.
        class Copy(environ.Env):
            ENVIRON = dict(os.environ)

        if os.path.isfile(self.file):
            try:
                lines = ASSIGNMENT.findall(self.file.read_text(encoding="utf-8-sig"))
            except (OSError, UnicodeError):
                raise StartupError(f"Make {self.file} a readable UTF-8 text file.") from None
            bare = (name + "=" + VALUE.sub(r"\1", value, count=1).strip() for name, value in lines)
            Copy.read_env(StringIO("\n".join(bare)))
        self.values: dict[str, str] = {
            name.removeprefix(PREFIX): value.strip()
            for name, value in Copy.ENVIRON.items()
            if name.startswith(PREFIX)
        }

    def text(self, name: str, default: str = "") -> str:
        return self.values.get(name) or default

    def items(self, name: str) -> list[str]:
        return self.text(name).replace(",", " ").split()

    def number(self, name: str, default: int, *, most: int) -> int:
        value = self.text(name, str(default))
        if not value.isdecimal() or not 1 <= int(value) <= most:
            raise StartupError(f"Set {PREFIX}{name} to a whole number from 1 to {most}.")
        return int(value)

    def url(self, name: str, default: str = "", *, schemes: str = "https http") -> str:
        value = self.text(name, default)
        if not value:
            return ""
        try:
            parts = urlsplit(value)
            _ = parts.port
            valid = parts.scheme in schemes.split() and (parts.hostname or parts.scheme == "unix")
        except ValueError:
            valid = False
        if not valid:
            starts = " or ".join(f"{scheme}://" for scheme in schemes.split())
            raise StartupError(f"Set {PREFIX}{name} to a full address that starts with {starts}.")
        return value

    def secure_url(self, name: str) -> str:
        url = self.url(name).rstrip("/")
        if urlsplit(url).scheme == "http" and not is_loopback(url):
            raise StartupError(f"Start {PREFIX}{name} with https://, or secrets travel openly.")
        return url

    def origin(self, name: str) -> str:
        parts = urlsplit(self.url(name))
        if parts.path.strip("/") or parts.query or parts.fragment or parts.username:
            raise StartupError(
                f"Set {PREFIX}{name} to an address with no path, like https://inkader.example.com."
            )
        return f"{parts.scheme}://{parts.netloc.lower()}" if parts.netloc else ""

    def ip_address(self, name: str, default: str) -> str:
        try:
            return str(ipaddress.ip_address(self.text(name, default)))
        except ValueError:
            raise StartupError(f"Set {PREFIX}{name} to an IP address, like 127.0.0.1.") from None


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in {"127.0.0.1", "::1", "localhost"}


def database_config(url: str) -> dict[str, Any]:
    # libpq's own parser, so that Django and pg_dump read one address the same way.
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        options = conninfo_to_dict(url)
    except ProgrammingError:
        options = {}
    if not options.get("dbname"):
        raise StartupError(
            f"Set {PREFIX}DATABASE_URL to an address like postgresql://user:password@host/inkader."
        )
    names = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host"}
    config = {key: options.pop(name, "") for key, name in (names | {"PORT": "port"}).items()}
    options.setdefault("connect_timeout", 2)
    # A frozen worker must not keep its locks.
    options["options"] = f"-c idle_in_transaction_session_timeout=15s {options.get('options', '')}"
    options["prepare_threshold"] = 5  # lets governance.host.sql prepare; Django's cursors never do
    return config | {"ENGINE": "governance.host.postgresql", "OPTIONS": options}
