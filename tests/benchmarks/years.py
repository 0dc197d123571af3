"""Three years of data, at 1x and at 10x. Needs about 10 GB of disk, which it gives back."""

import os
import subprocess
import sys
from contextlib import ExitStack
from itertools import islice

import django
from django.core.management import call_command

from agents.project import embedded
from tests.benchmarks.rig import ROOT, stop, table
from tests.benchmarks.stage import UNLIMITED
from tests.servers import FOLDER

RUNS = (30_000, 300_000)
SLOWEST = 12
PAGE_MS = 300


def measure(rig, options):
    run_apart(__name__)


def run_apart(module):
    """On an install of its own, since it replaces all runs and the whole audit trail."""
    subprocess.run([sys.executable, "-m", module], cwd=ROOT, check=True)


def main():
    with ExitStack() as stack:
        install(stack)
        from tests.benchmarks import filler, long_jobs, readings

        reader = readings.Readings(filler.live_a_week())
        reader.add_settings()
        replays, filled = [], []
        for runs in RUNS:
            filler.fill(runs)
            replays.append(long_jobs.watch(long_jobs.replay_policy))
            filled.append(_read(reader))
    _report(*filled)
    print(f"\n{long_jobs.TARGET}\n")
    print(table([long_jobs.compared(*replays)]))
    assert not reader.broken, reader.broken


def install(stack):
    postgres = embedded.Postgres(FOLDER)
    for server in (postgres, embedded.Valkey(FOLDER)):
        server.start()
        stack.callback(server.stop)
    # A table that is emptied and filled in one transaction is then written once, not twice.
    with (postgres.directory / "postgresql.auto.conf").open("a") as settings:
        settings.write("wal_level = minimal\nmax_wal_senders = 0\nmax_wal_size = 4GB\n")
    postgres.restart()
    os.environ["DJANGO_SETTINGS_MODULE"] = "agents.project.settings"
    os.environ["INKADER_HUBSPOT_REQUESTS_PER_10S"] = str(UNLIMITED)
    command = [sys.executable, "-m", "manage", "sandbox"]
    sandbox = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT)
    stack.callback(stop, sandbox)
    os.environ |= dict(line.strip().split("=", 1) for line in islice(sandbox.stdout, 1, 6))
    django.setup()
    call_command("migrate", verbosity=0)


def _read(reader):
    tickets = reader.tickets()
    reader.undo_and_rehearse()
    return {
        "tickets": tickets,
        "chores": reader.chores(),
        "look_ups": reader.look_ups(),
        "named": reader.named_pages(),
        "pages": reader.pages(),
        "export": reader.export_person(),
    }


def _report(small, large):
    def compared(kind):
        return [(name, small[kind][name], large[kind][name]) for name in large[kind]]

    rows = [_row(name, a, b, f"under {PAGE_MS}", b < PAGE_MS) for name, a, b in compared("named")]
    rows += [
        _row(f"Audit look-up by {name}", a, b, "under 50, and 1.5x", b < 50 and b <= 1.5 * a)
        for name, a, b in compared("look_ups")
    ]
    exports = small["export"], large["export"]
    rows += [_row("GDPR export of one person", *exports, "under 5,000", exports[1] < 5000)]
    rows += [_row(name, a, b, "1.5x", b <= 1.5 * a) for name, a, b in compared("tickets")]
    rows += [_row(f"Chore: {n}", a, b, "under 1,000", b < 1000) for n, a, b in compared("chores")]
    print(f"\nMilliseconds at {RUNS[0]:,} and {RUNS[1]:,} runs (0.5 and 5 million entries):\n")
    print(table(rows))

    pages = [
        _row(f"`{address}`", a, b, f"under {PAGE_MS}, no more queries", b < PAGE_MS and m <= n)
        | {"Queries": f"{n}, {m}"}
        for (_address, a, n), (address, b, m) in zip(small["pages"], large["pages"], strict=True)
    ]
    pages.sort(key=lambda row: (row["Met"] == "yes", -row["10x"]))
    missed = sum(row["Met"] != "yes" for row in pages)
    print(f"\n{len(pages) - missed} of {len(pages)} addresses meet the target. The slowest:\n")
    print(table(pages[: max(missed, SLOWEST)]))


def _row(name, small, large, target, met):
    said = "yes" if met else "NO"
    return {"Measure": name, "1x": small, "10x": large, "Target": target, "Met": said}


if __name__ == "__main__":
    main()
