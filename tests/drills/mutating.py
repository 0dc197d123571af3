"""Removing a check in a temporary copy of the tree, and seeing whether its test notices."""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.drills.mutation import HOSTILE
from tests.drills.mutations import MUTATIONS

ROOT = Path(__file__).parents[2]
COPIED = ("agents", "crm", "governance", "templates", "tests", "manage.py", "pyproject.toml")
AT_ONCE = 2
LONGEST_SECONDS = 900


def mutated(mutation, root=ROOT):
    source = (root / mutation.path).read_text()
    if (count := source.count(mutation.check)) != 1:
        raise LookupError(f"{mutation.name}: its pattern is {count} times in {mutation.path}")
    changed = source.replace(mutation.check, mutation.instead)
    if ast.dump(ast.parse(changed)) == ast.dump(ast.parse(source)):
        raise LookupError(f"{mutation.name} changes no code")
    return changed


def locate(test, root=ROOT):
    """The pytest id of the one test whose name starts so."""
    files = sorted((root / "tests").rglob("test_*.py"))
    found = [
        f"{path.relative_to(root)}::{line.removeprefix('def ').partition('(')[0]}"
        for path in files
        for line in path.read_text().splitlines()
        if line.startswith(f"def {test}")
    ]
    if len(found) != 1:
        raise LookupError(f"{len(found)} tests have a name that starts with {test}")
    return found[0]


def all_are_caught(only=("",)):
    chosen = [
        each for each in MUTATIONS if each.name.startswith(only) or each.test.startswith(only)
    ]
    if not chosen:
        raise LookupError(f"No mutation has a name or test that starts with {' or '.join(only)}")
    promises = Counter(each.name.partition("_")[0] for each in MUTATIONS)
    if thin := [number for number in range(1, 11) if promises[f"p{number}"] < 2]:
        raise LookupError(f"P{thin[0]} has fewer than two mutations")
    began, caught = time.monotonic(), 0
    with tempfile.TemporaryDirectory(prefix="inkader-mutations-") as folder:
        clean = Path(folder) / "clean"
        clean.mkdir()
        for name in COPIED:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy2)(ROOT / name, clean / name)
        for mutation in chosen:
            mutated(mutation, clean)
        # A test that fails anyway would seem to catch everything.
        unmutated = _pytest(clean, sorted({locate(each.test, clean) for each in chosen}))
        if unmutated.returncode:
            print(unmutated.stdout, unmutated.stderr, "The tests fail without any mutation.")
            return False
        with ThreadPoolExecutor(AT_ONCE) as pool:
            outcomes = pool.map(lambda each: _try(each, clean), chosen)
            for mutation, (verdict, why) in zip(chosen, outcomes, strict=True):
                caught += verdict == "caught"
                print(f"{verdict:9}{mutation.name}, by {mutation.test}\n{'':9}{why}", flush=True)
    print(f"{caught} of {len(chosen)} mutations caught, {time.monotonic() - began:.0f} s")
    return caught == len(chosen)


def _try(mutation, clean):
    tree = shutil.copytree(clean, clean.with_name(mutation.name))
    try:
        (tree / mutation.path).write_text(mutated(mutation, clean))
        # The hostile drill stops at its first breach, so it may have its full length.
        result = _pytest(tree, [locate(mutation.test, clean)], full=mutation.test == HOSTILE)
    except subprocess.TimeoutExpired:
        return "BROKEN", "The test did not end."
    finally:
        shutil.rmtree(tree)
    lines = result.stdout.splitlines()
    # Only a failed test counts, not an error while it was being set up.
    for line in lines:
        if line.startswith("FAILED "):
            return "caught", line.partition(" - ")[2][:110]
    return "BROKEN" if result.returncode else "SURVIVED", " ".join(lines[-2:])[:300]


def _pytest(tree, tests, *, full=False):
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "--tb=line", "--show-capture=no", *tests],
        cwd=tree,
        env=os.environ | {"DRILL_FORM": "full" if full else "short", "COLUMNS": "400"},
        capture_output=True,
        text=True,
        timeout=LONGEST_SECONDS,
    )
