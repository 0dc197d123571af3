"""Starts the demo: a whole install, its sandboxes and its sample company."""

import secrets
import shutil
import socket
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from agents.demo.slack import slack_settings
from agents.demo.workspace import microsoft_settings
from agents.operations import install
from agents.project import launch
from agents.project.supervisor import supervising
from governance.alerts import links
from governance.host.datadir import DataFolder, read_json, write_json
from governance.host.errors import StartupError

SANDBOX_SCHEMES = {"email": "smtp"} | dict.fromkeys(
    ["hubspot", "model", "workspace", "slack"], "http"
)
SAMPLES = "sandbox/samples.json"
LOGIN = "demo-login.json"
# Named one by one, since the folder may also hold files that are not ours.
STATE = ["postgres", "redis", "sandbox", "records", LOGIN]


def run(port: int, *, fresh: bool) -> None:
    folder = DataFolder(settings.DATA_DIR)
    if folder.is_real:
        raise StartupError(f"{folder.path} holds a real install. Set another INKADER_DATA_DIR.")
    ready_file = folder.path / "demo.json"
    with folder.locked(), launch.listen(port) as listener, supervising() as supervisor:
        ready_file.unlink(missing_ok=True)
        print("Starting the demo...", flush=True)
        if fresh:
            _wipe(folder)
        recorded = _record(folder, launch.local_url(listener), fresh=fresh)
        launch.preload()
        ports = {name: urlsplit(recorded[f"{name}_url"]).port for name in SANDBOX_SCHEMES}
        samples = folder.path / SAMPLES
        samples.unlink(missing_ok=True)
        sandbox = launch.command(
            "sandbox",
            *(f"--{name}-port={number}" for name, number in ports.items()),
            "--for-demo",
            ready=samples.exists,
        )
        supervisor.start(sandbox, *launch.embedded_servers(folder))
        supervisor.run_once(launch.command("demo", "--prepare", *(["--fresh"] if fresh else [])))
        launch.start_application(supervisor, listener)
        facts = {
            **recorded,
            **read_json(folder.path / LOGIN),
            "database_url": settings.DATABASE_URL,
            "redis_url": settings.REDIS_URL,
            **read_json(samples),
        }
        try:
            write_json(ready_file, facts)
            print(
                f"\nThe demo is running at {facts['url']}{links.to('home')}\n"
                f"  Username  {facts['username']}\n  Password  {facts['password']}\n"
                f"The API token and sample customers are in {ready_file}\nStop it with Ctrl-C.",
                flush=True,
            )
            supervisor.watch(folder)
        finally:
            ready_file.unlink(missing_ok=True)


def prepare(*, fresh: bool) -> None:
    """Runs in a child, so that the supervisor keeps no connection and stays small."""
    from agents.demo import company

    if not DataFolder(settings.DATA_DIR).is_demo:
        raise StartupError(f"{settings.DATA_DIR} holds no demo.")
    with company.on_its_first_day(today=fresh or (settings.DATA_DIR / LOGIN).exists()):
        install.migrate()
    if login := company.set_up(fresh):
        write_json(settings.DATA_DIR / LOGIN, login)
    elif not (settings.DATA_DIR / LOGIN).exists():
        raise StartupError("The demo's first start was cut short. Start it again with --fresh.")


def _wipe(folder: DataFolder) -> None:
    for path in (folder.path / name for name in STATE):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


def _record(folder: DataFolder, url: str, *, fresh: bool) -> dict[str, Any]:
    """Choose the sandboxes' addresses, and leave them where every command's settings look."""
    earlier = folder.install()
    token = earlier.get("hubspot_token") or f"sandbox-{secrets.token_hex(16)}"
    recorded: dict[str, Any] = {"kind": "demo", "url": url, "hubspot_token": token}
    with ExitStack() as held:
        for name, scheme in SANDBOX_SCHEMES.items():
            port = held.enter_context(_listen(earlier.get(f"{name}_url", ""))).getsockname()[1]
            recorded[f"{name}_url"] = f"{scheme}://127.0.0.1:{port}"
    # A fresh demo stays like a new install, which has no sign-in provider or Slack app.
    if not fresh and (not earlier or "provider" in earlier):
        recorded["provider"] = microsoft_settings(recorded["workspace_url"])
        recorded["slack_app"] = slack_settings(recorded["slack_url"])
    folder.record_install(**recorded)
    (folder.path / "sandbox").mkdir(mode=0o700, exist_ok=True)
    return recorded


def _listen(last_url: str) -> socket.socket:
    """On the same port if it is free, since people's work accounts are bound to an address."""
    with suppress(OSError):
        return socket.create_server(("127.0.0.1", urlsplit(last_url).port or 0))
    return socket.create_server(("127.0.0.1", 0))
