"""One three-write ticket on Inkader and on its peers, in interleaved rounds."""

import random
import time
from statistics import median

from django.db import connection

from tests.benchmarks.rig import table
from tests.benchmarks.subjects import Inkader, Peer, peer_python

PEERS = {
    "LangGraph": "on_langgraph",
    "Pydantic AI + DBOS": "on_pydantic_ai",
    "Control: one call on DBOS": "on_dbos",
}
IN_FLIGHT = 32


def measure(rig, options):
    rig.inkader("scheduler")
    python = None if options.no_peers else peer_python(options.peers.resolve())

    def subjects(threads):
        peers = [Peer(rig, *peer, python) for peer in PEERS.items()] if python else []
        return [Inkader(rig, threads), *peers]

    print("\nZero model latency, one ticket at a time; per ticket:\n")
    print(table(overhead(rig, subjects(None), options.rounds)))
    print(f"\nOne second a model call, {IN_FLIGHT} tickets in flight:\n")
    print(table(concurrency(rig, subjects(IN_FLIGHT), max(1, options.rounds // 3))))
    print("\nOne second a model call, 16 threads a worker process:\n")
    print(table(scaling(rig)))


def overhead(rig, subjects, rounds):
    return [
        {
            "Subject": subject.name,
            "CPU ms": 1000 * figures["cpu"],
            "Time ms": 1000 * figures["seconds"],
            "Model calls": figures["model_calls"],
            "Input tokens": round(figures["input_tokens"]),
            "of which cached": round(figures["cached_tokens"]),
            "HubSpot calls": figures["hubspot_calls"],
            "Stored kB": figures["stored"] / 1000,
        }
        for subject, figures in _interleaved(rig, subjects, rounds, count=60, lanes=1, latency=0)
    ]


def concurrency(rig, subjects, rounds):
    results = _interleaved(rig, subjects, rounds, count=6 * IN_FLIGHT, lanes=IN_FLIGHT, latency=1)
    return [
        {
            "Subject": subject.name,
            "Seconds a ticket": figures["seconds"],
            "Tickets/s": figures["rate"],
            "Memory MB": round(figures["memory"] / 2**20),
            "Tickets/s per GB": round(figures["rate"] / (figures["memory"] / 2**30)),
            "CPU ms": 1000 * figures["cpu"],
        }
        for subject, figures in results
    ]


def scaling(rig):
    rows = []
    for workers in (1, 2):
        subject, lanes = Inkader(rig, 16, workers), 16 * workers
        ((_, figures),) = _interleaved(rig, [subject], 1, count=12 * lanes, lanes=lanes, latency=1)
        rows.append({"Worker processes": workers, "Tickets/s": figures["rate"]})
    return rows


def _interleaved(rig, subjects, rounds, **load):
    """Each subject with the medians of its rounds, after one round to warm up."""
    order, results = random.Random(0), {subject: [] for subject in subjects}
    for subject in subjects:
        _round(rig, subject, **load | {"latency": 0})
    for _ in range(rounds):
        for subject in order.sample(subjects, len(subjects)):
            results[subject].append(_round(rig, subject, **load))
    for subject, figures in results.items():
        subject.stop()
        yield subject, {name: median(each[name] for each in figures) for name in figures[0]}


def _round(rig, subject, *, count, lanes, latency):
    senders = rig.stage.ask("prepare", count, latency)
    cpu, stored, began = _cpu(subject), _stored(subject), time.perf_counter()
    seconds = subject.run(senders, lanes)
    elapsed, seen = time.perf_counter() - began, rig.stage.ask("seen")
    assert seen["writes"] == 3 * count, f"{subject.name} did not do the work: {seen}"
    totals = seen | {"cpu": _cpu(subject) - cpu, "stored": _stored(subject) - stored}
    return {name: total / count for name, total in totals.items()} | {
        "seconds": median(seconds),
        "rate": count / elapsed,
        "memory": sum(process.memory_full_info().pss for process in subject.processes),
    }


def _cpu(subject):
    return sum(sum(process.cpu_times()[:2]) for process in subject.processes)


def _stored(subject):
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(%s)", [subject.database])
        return cursor.fetchone()[0]
