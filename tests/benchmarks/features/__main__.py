"""Goes through every feature at one size, and prints the figures as a line of JSON."""

import json
import sys

from tests.benchmarks import rig
from tests.benchmarks.stage import Stage

with rig.running(Stage()) as running:
    from tests.benchmarks.features import bench, mail, settings, upkeep

    scenes = (
        *(upkeep.sample_day, mail.backlog, mail.inbox, mail.thread, mail.attachments),
        *(mail.team_in_slack, settings.backtest),
        mail.undo,  # after the last real scheduler, which would demote the tools for it
        *(settings.field_tools, settings.rules, settings.facts),
        *(upkeep.privacy, upkeep.backups, upkeep.month, upkeep.portal_move),
    )
    with bench.Bench(running, times=int(sys.argv[1])) as at:
        for scene in scenes:
            scene(at)
print(json.dumps(at.rows))
