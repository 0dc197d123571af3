"""A drill is short in the ordinary test run; `scripts/drills` asks for its full form."""

import os
import time
from collections import Counter
from dataclasses import dataclass, field

import pytest


@dataclass
class Drill:
    full: bool
    seed: int
    figures: Counter = field(default_factory=Counter)


@pytest.fixture
def drill(capfd):
    drill = Drill(os.environ.get("DRILL_FORM") == "full", int(os.environ.get("DRILL_SEED", "1")))
    began = time.perf_counter()
    yield drill
    if drill.full:
        with capfd.disabled():
            print(f"\nSeed {drill.seed}, {time.perf_counter() - began:.0f} s")
            for name, value in sorted(drill.figures.items()):
                print(f"{value:>10,}  {name}")
