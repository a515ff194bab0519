#!/usr/bin/env python
"""Stands in for `./run`, and passes arguments and streams to the release's own, in another sandbox."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from devloop.evaluation.inside import devloop_job as job
else:
    import devloop_job as job

_TIMED_OUT = 124

if __name__ == "__main__":
    ran = job.run(sys.argv[1:], sys.stdin.buffer.read().decode(errors="replace"))
    sys.stdout.write(ran["stdout"])
    sys.stderr.write(ran["stderr"])
    sys.exit(_TIMED_OUT if ran["timed_out"] else ran["exit_code"])
