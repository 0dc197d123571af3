"""The drills in their full form. docs/drills.md gives their method and current figures."""

import argparse
import os
import subprocess
import sys

from tests.drills import mutating

PARTS = ("faults", "hostile", "presses", "blind", "mutations")

parser = argparse.ArgumentParser(prog="scripts/drills", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument(
    "--only", action="append", help="the mutations whose name or test starts so, such as p4_"
)
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"There is no part {unknown.pop()}.")
os.environ["DRILL_SEED"] = str(options.seed)


def passes(part):
    if part == "mutations":
        return mutating.all_are_caught(tuple(options.only or [""]))
    names = [part, "sending"] if part == "faults" else [part]
    command = [sys.executable, "-m", "pytest", "-q", *(f"tests/drills/test_{n}.py" for n in names)]
    return subprocess.call(command, env=os.environ | {"DRILL_FORM": "full"}) == 0


if failed := [part for part in options.parts or PARTS if not passes(part)]:
    sys.exit(f"Failed: {', '.join(failed)}")
