import pytest

from tests.support import shell


@pytest.fixture
def settings(tmp_path, model, cache_dir, remembered_jobs):
    return {
        "DEVLOOP_DATA_DIR": tmp_path / "data",
        "DEVLOOP_CACHE_DIR": cache_dir,
        "DEVLOOP_MODEL": "openai:stand-in",
        "DEVLOOP_MODEL_BASE_URL": model.url,
    }


@pytest.fixture
def devloop(tmp_path, settings):
    async def run(*words, stdin=b"", program=shell.DEVLOOP, **env):
        return await shell.run(program, *words, cwd=tmp_path, stdin=stdin, **settings | env)

    return run
