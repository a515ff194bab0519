import asyncio
import socket
import tempfile
from textwrap import dedent

import pytest

from devloop.api import EnvironmentFault, Job, Packages, Program, Service
from devloop.sandbox.bubblewrap import advice
from devloop.sandbox.sandbox import Sandbox, job_slots
from devloop_plugins.stacks.python import PythonStack
from tests.stacks.examples import NOTES_SERVICE

NOTES = Service(name="notes-be", health="/", argv=["python", "notes.py"], files={"notes.py": NOTES_SERVICE.encode()})


def job(script, **fields):
    driver = Program(argv=["python", "-c", "import devloop_job as job, os, pathlib\n" + dedent(script)])
    return Job(**{"packages": [Packages(stack="python", pins=[])], "driver": driver, "timeout_s": 60, **fields})


async def test_a_job_travels_as_json_and_starts_from_and_returns_data(either_sandbox):
    script = """
        from urllib.request import urlopen
        url = job.start()["notes-be"] + "/notes"
        urlopen(url, b"{}")
        pathlib.Path(os.environ["OUT_DIR"], "seen").write_bytes(urlopen(url).read())
        pathlib.Path(os.environ["OUT_DIR"], "link").symlink_to("seen")
    """
    sent = job(script, services=[NOTES], data={"notes.json": b"[0]", "raw": b"\xff"}, return_data=True)
    result = await either_sandbox.run_job(Job.model_validate_json(sent.model_dump_json()))
    assert result.files == {"seen": b'[0, {"id": 2}]'}, result.driver.output
    assert result.data == {"notes.json": b'[0, {"id": 2}]', "raw": b"\xff"}
    assert "POST /notes" in result.service_logs["notes-be"]


async def test_programs_share_a_loopback_and_nothing_else(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        outside = f"import socket; socket.create_connection(('127.0.0.1', {listener.getsockname()[1]}))"
        script = f"""
            job.start()
            print(os.listdir("."))
            inside = "import os, urllib.request as r; print(r.urlopen(os.environ['NOTES_BE_URL'] + '/notes').status)"
            print(job.run([inside])["stdout"].strip())
            print(job.run(["import os; print([os.path.exists(p) for p in ('/out', '/control')])"])["stdout"].strip())
            print(job.run([{outside!r}])["stderr"].splitlines()[-1].partition(":")[0])
        """
        result = await sandbox.run_job(job(script, services=[NOTES], command=Program(argv=["python", "-c"])))
    assert result.driver.output.splitlines() == [
        "['devloop_job.py']",
        "200",
        "[False, False]",
        "ConnectionRefusedError",
    ]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("job.run(['x'])", "This job has no command"),
        ("job.start(); job.start()", "can be started now"),
        ("job.start({'A=B': 'c'})", "impossible name"),
        ("job._ask('nonsense')", "validation error"),
        ("open(os.environ['OUT_DIR'] + '/big', 'w').truncate(2**27)", "Nothing in OUT_DIR was kept"),
        ("os.mkdir('a'); open('a/b', 'w'); os.chmod('a', 0); print('bwrap: feigned'); exit(1)", "feigned"),
    ],
)
async def test_what_a_driver_does_is_never_the_environments_fault(sandbox, script, message):
    assert message in (await sandbox.run_job(job(script, services=[NOTES]))).driver.output


async def test_a_program_that_does_not_exist_is_a_service_that_did_not_start(sandbox):
    result = await sandbox.run_job(job("job.start()", services=[NOTES.but(argv=["no-such-program"])]))
    assert "DidNotStart: notes-be exited with status 127" in result.driver.output


async def test_waiting_for_a_slot_is_not_counted(tmp_path):
    sandbox = Sandbox({}, tmp_path, slots=job_slots(1))
    slow = Job(packages=[], driver=Program(argv=["sleep", "999"]), timeout_s=3)
    quick = Job(packages=[], driver=Program(argv=["true"]), timeout_s=2.5)
    results = await asyncio.gather(sandbox.run_job(slow), sandbox.run_job(quick))
    assert [result.driver.timed_out for result in results] == [True, False]


class FailsOnce(PythonStack):
    installs = 0

    async def install(self, packages, folder):
        self.installs += 1
        await super().install(packages, folder)
        await asyncio.sleep(0.1)
        if self.installs == 1:
            raise EnvironmentFault("the index went away")


async def test_packages_are_installed_once_and_a_failed_install_is_not_used(tmp_path):
    stack = FailsOnce()
    sandboxes = [Sandbox({"python": stack}, tmp_path) for _ in range(3)]
    with pytest.raises(EnvironmentFault, match="went away"):
        await sandboxes[0].run_job(job(""))
    results = await asyncio.gather(*(sandbox.run_job(job("print('ran')")) for sandbox in sandboxes))
    assert ([result.driver.output for result in results], stack.installs) == (["ran\n"] * 3, 2)


async def test_a_missing_bubblewrap_is_reported_with_the_fix(sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(EnvironmentFault, match="apt install bubblewrap"):
        await sandbox.check()


async def test_a_bubblewrap_that_is_refused_is_the_environments_fault(sandbox, monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(EnvironmentFault, match=r'(?s)No permissions.*sandbox = "none"'):
        await sandbox.check()
    with pytest.raises(EnvironmentFault, match="No permissions"):
        await sandbox.run_job(job(""))


@pytest.mark.parametrize(
    ("platform", "sign", "fix"),
    [
        ("darwin", "nothing", "needs Linux"),
        ("linux", ".dockerenv", "seccomp=unconfined"),
        ("linux", "proc/sys/kernel/apparmor_restrict_unprivileged_userns", "/etc/apparmor.d/"),
        ("linux", "nothing", "user.max_user_namespaces"),
    ],
)
def test_the_fix_suits_the_machine(tmp_path, platform, sign, fix):
    (tmp_path / sign).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / sign).write_text("1\n")
    assert fix in advice("Permission denied", platform, tmp_path)


async def test_a_job_runs_however_long_the_temporary_folders_path_is(sandbox, tmp_path, monkeypatch):
    (deep := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))

    result = await sandbox.run_job(job("print(job.start())"))

    assert result.driver.output == "{}\n"
