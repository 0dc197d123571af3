"""Runs one peer: a line of [senders, lanes] comes in, and a line of seconds per ticket goes out."""

import gc
import importlib
import json
import sys

if __name__ == "__main__":
    run = importlib.import_module(sys.argv[1]).build()
    gc.freeze()
    for line in sys.stdin:
        print(json.dumps(run(*json.loads(line))), flush=True)
