"""The example package, installed through its entry points. DevLoop itself is not touched."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from devloop.api import Hooks
from tests.support import shell

EXAMPLE = Path(__file__).parents[2] / "examples" / "house-rules"
# Other tests have installed and built the greeter.
SHARING = """
from pathlib import Path
import pytest
from tests.support import sharing, shortcuts

@pytest.fixture
def cache_dir(monkeypatch):
    shortcuts.take(monkeypatch)
    sharing.remember_jobs(Path("{cache_dir}"), Path("{jobs_folder}"), monkeypatch)
    return Path("{cache_dir}")
"""


def test_every_hook_has_an_example():
    source = "".join(path.read_text() for path in EXAMPLE.glob("house_rules/*.py"))

    assert set(re.findall(r"@hookimpl\ndef (\w+)", source)) == {name for name in vars(Hooks) if "devloop_" in name}


@pytest.mark.extended
@pytest.mark.timeout(600)
async def test_once_installed_it_is_listed_and_its_own_tests_pass(tmp_path, cache_dir, jobs_folder):
    copy, site = shutil.copytree(EXAMPLE, tmp_path / "example"), tmp_path / "site"
    installed = await shell.run(
        "uv", "pip", "install", "--python", sys.executable, "--target", site, copy, cwd=tmp_path
    )
    assert installed.code == 0, installed.err

    listed = await shell.run(shell.DEVLOOP, "plugins", cwd=tmp_path, PYTHONPATH=site)
    (copy / "conftest.py").write_text(SHARING.format(cache_dir=cache_dir, jobs_folder=jobs_folder))
    quickly = ["--disable-plugin-autoload", "-p", "asyncio"]
    pytest_there, path = Path(sys.executable).with_name("pytest"), f"{site}:{EXAMPLE.parents[1]}"
    tested = await shell.run(pytest_there, "-q", *quickly, cwd=copy, PYTHONPATH=path)

    assert re.search(r"roles +pm +house-rules 1.0, in place of the built-in", listed.out), listed
    assert re.search(r"triage policies +default +house-rules 1.0, in place of the built-in", listed.out)
    assert re.search(r"commands +double +house-rules 1.0\n", listed.out)
    assert re.search(r"roles +coder +built in\n", listed.out)
    assert (tested.code, "skipped" in tested.out) == (0, False), tested.out + tested.err
