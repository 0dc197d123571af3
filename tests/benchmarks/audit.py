"""Verifying and exporting a signed and sealed trail of 500,000 and of 5 million entries."""

from contextlib import ExitStack

from tests.benchmarks import years
from tests.benchmarks.rig import table


def measure(rig, options):
    years.run_apart(__name__)


def main():
    with ExitStack() as stack:
        years.install(stack)
        from tests.benchmarks import filler, long_jobs

        filler.live_a_week()
        jobs = (long_jobs.verify_audit, long_jobs.export_jsonl, long_jobs.export_csv)
        sizes = []
        for runs in years.RUNS:
            filler.fill(runs, signed=True)
            sizes.append([long_jobs.watch(job) for job in jobs])
            assert all(each.rows >= runs * filler.ENTRIES_A_RUN for each in sizes[-1])
    print(f"\n{long_jobs.TARGET}\n")
    print(table([long_jobs.compared(*pair) for pair in zip(*sizes, strict=True)]))


if __name__ == "__main__":
    main()
