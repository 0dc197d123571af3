"""Real `inkader` processes, sharing the tests' database, Redis and sandboxes."""

import subprocess
import sys

SHARED = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "EMAIL_URL",
    "HUBSPOT_ACCESS_TOKEN",
    "HUBSPOT_BASE_URL",
    "HUBSPOT_REQUESTS_PER_10S",
    "LEASE_SECONDS",
    "SLACK_WEBHOOK_URL",
)


class Processes:
    def __init__(self, servers, settings):
        self.servers, self.settings, self.running = servers, settings, []

    def env(self, **more):
        values = {name: getattr(self.settings, name) for name in SHARED} | more
        return self.servers.env | {f"INKADER_{name}": str(value) for name, value in values.items()}

    def start(self, *arguments, **env):
        """Start `inkader ARGUMENTS`. Keywords are settings, without their prefix."""
        self.running.append(subprocess.Popen(_command(arguments), env=self.env(**env)))
        return self.running[-1]

    def run(self, *arguments, **env):
        return subprocess.run(
            _command(arguments), env=self.env(**env), capture_output=True, text=True, timeout=120
        )

    def stop_all(self):
        for process in self.running:
            process.kill()
            process.wait()


def _command(arguments):
    return [sys.executable, "-m", "manage", *map(str, arguments)]
