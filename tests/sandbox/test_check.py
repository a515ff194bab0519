import pytest

from devloop.api import EnvironmentFault
from devloop.sandbox.bubblewrap import advice

pytestmark = pytest.mark.usefixtures("long_way")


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
        await sandbox.workspace(tmp_path).run("true")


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
