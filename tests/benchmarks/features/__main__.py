"""Goes through every feature at one size, and prints the figures as a line of JSON."""

import json
import sys

from tests.benchmarks import rig
from tests.benchmarks.stage import Stage

with rig.running(Stage()) as running:
    from tests.benchmarks.features import bench, mail, settings, upkeep

    with bench.Bench(running, times=int(sys.argv[1])) as at:
        for scene in (upkeep.sample_day, *mail.SCENES, *settings.SCENES, *upkeep.SCENES):
            scene(at)
print(json.dumps(at.rows))
