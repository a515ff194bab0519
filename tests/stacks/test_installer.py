from devloop_plugins.stacks.shared import installer


async def test_an_installer_that_hangs_is_ended_and_tried_again(monkeypatch, tmp_path):
    monkeypatch.setattr(installer, "FIRST_LIMIT_S", 0.1)
    awake = tmp_path / "awake"
    tries = installer.tries(["sh", "-c", 'test -e "$0" || sleep 1000; echo installed', str(awake)], "", [0])

    assert await anext(tries) == (False, "", "It did not finish within 0.1 s.")
    awake.touch()
    assert [result async for result in tries] == [(True, "installed\n", "")]
