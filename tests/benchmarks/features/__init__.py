"""Each feature as a user meets it, at a usual size and at ten times that."""

import json
import subprocess
import sys

from tests.benchmarks.rig import ROOT, table


def measure(rig, options):
    """Each size gets an install of its own, since it ends erased, halted and on another portal."""
    usual, tenfold = _rows(1), _rows(10)
    print(f"\nEach pair is the usual size, then ten times that:\n\n{compared(usual, tenfold)}")


def _rows(times):
    command = [sys.executable, "-m", __name__, str(times)]
    done = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout.splitlines()[-1])


def compared(usual, tenfold):
    def row(small, large):
        def pair(name):
            return "" if small[name] is None else f"{small[name]:,.0f} / {large[name]:,.0f}"

        return {
            "Feature": small["feature"],
            "Through": small["through"],
            "Size": f"{pair('size')} {small['unit']}",
            "ms": pair("ms"),
            "CPU ms": pair("cpu"),
            "Queries": pair("queries"),
        }

    return table([row(*both) for both in zip(usual, tenfold, strict=True)])
