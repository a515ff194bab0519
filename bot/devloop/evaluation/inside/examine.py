"""Starts the release, then runs the test command. It leaves `started` and `trouble` in `OUT_DIR`."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from devloop.evaluation.inside import devloop_job as job
else:
    import devloop_job as job

_TO_WRITE_THE_REPORT_S = 15


def main() -> None:
    task, out = json.loads(Path("task.json").read_text(encoding="utf-8")), Path(os.environ["OUT_DIR"])
    env = {"JUNIT_XML": str(out / "junit.xml"), "PYTHONPATH": str(Path.cwd())}
    if task["kind"] == "service":
        try:
            env["BASE_URL"] = job.start()["release"]
        except job.DidNotStart as failure:
            _complain(out, f"It did not start: {failure}")
            return
        (out / "started").touch()
    elif problem := _probe(task["probe"]):
        _complain(out, problem)  # it may be of use all the same, so the tests still run
    else:
        (out / "started").touch()
    if not _finishes(task["test"], env, task["timeout_s"]):
        _complain(out, f"The tests were stopped after {task['timeout_s']:g} s.")


def _probe(arguments: list[str]) -> str | None:
    ran = job.run(arguments, timeout_s=job.START_LIMIT_S)
    job.reset()
    if ran["exit_code"] == 0 and not ran["timed_out"]:
        return None
    ending = f"did not end in {job.START_LIMIT_S} s" if ran["timed_out"] else f"exited with {ran['exit_code']}"
    return f"`{shlex.join(['./run', *arguments])}` {ending}. It printed:\n{ran['stdout']}{ran['stderr']}"


def _finishes(command: str, env: dict[str, str], timeout_s: float) -> bool:
    """Runs the tests, and says whether they ended in time.

    A runner that is interrupted, and not killed, still reports the tests that it got through.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job hands it down as ignored
    # The shell must outlive the interrupt, or nothing would wait for the runner.
    argv = ["sh", "-c", f"trap : INT\n{command}"]
    tests = subprocess.Popen(argv, env=os.environ | env, stdin=subprocess.DEVNULL, process_group=0)
    for limit_s, ending in ((timeout_s, signal.SIGINT), (_TO_WRITE_THE_REPORT_S, signal.SIGKILL)):
        try:
            tests.wait(limit_s)
        except subprocess.TimeoutExpired:
            os.killpg(tests.pid, ending)
        else:
            return ending == signal.SIGINT
    return False


def _complain(out: Path, trouble: str) -> None:
    print(trouble, flush=True)
    with (out / "trouble").open("a", encoding="utf-8") as file:
        print(trouble, file=file)


if __name__ == "__main__":
    main()
