"""Runs `devloop`, and notes each program that it starts as a line of JSON in `started.ndjson`.

The waits that keep to GitHub's rate limits are taken out, since they would be all that is measured.
"""

import json
import os
import sys
from functools import partial

from devloop.cli.main import app
from devloop.github import bot

STARTED = "started.ndjson"

if __name__ == "__main__":
    log = os.open(STARTED, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)

    def note(event, args):
        if event == "subprocess.Popen":
            os.write(log, json.dumps(args[1], default=str).encode() + b"\n")

    sys.addaudithook(note)
    bot.Pace = partial(bot.Pace, write_gap_s=0, writes_per_minute=10**6, writes_per_hour=10**6)
    app()
