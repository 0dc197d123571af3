"""The benchmarks. docs/performance.md gives their method and current figures."""

import argparse
import importlib
from pathlib import Path

from tests.benchmarks import rig

PARTS = (
    *("tickets", "day", "footprint", "notice", "edges", "rules", "facts", "backtest"),
    *("features", "years", "audit"),
)

parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
parser.add_argument("--rounds", type=int, default=9)
parser.add_argument("--scale", type=float, default=1, help="0.1 runs a tenth of the tickets")
parser.add_argument("--peers", type=Path, default=rig.ROOT / ".venv-peers", help="their venv")
parser.add_argument("--no-peers", action="store_true", help="measure Inkader alone")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"There is no part {unknown.pop()}.")

with rig.running() as running:
    for part in options.parts or PARTS:
        importlib.import_module(f"tests.benchmarks.{part}").measure(running, options)
