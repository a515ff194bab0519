"""What the object store remembers, and that its short cuts give what git's index gives."""

import asyncio
import random

import pytest

from devloop.git import Git
from devloop.product.memo import Memo
from devloop.product.objects import ObjectStore
from devloop.records.change.patch import EXECUTABLE, LINK, REGULAR, File, Patch


def test_the_answers_used_longest_ago_make_room():
    memo = Memo(max_bytes=25_000)
    for key in "ab":
        memo.put(key, key, 10_000)
    memo.get("a")
    memo.put("c", "c", 10_000)
    memo.put("huge", "huge", 25_000)

    assert [memo.get(key) for key in ("a", "b", "c", "huge")] == ["a", None, "c", None]


async def test_those_who_ask_at_once_share_an_answer_but_not_a_failure():
    memo, answers = Memo(), [b"", None]

    async def ask():
        await asyncio.sleep(0)
        if (answer := answers.pop()) is None:
            raise OSError
        return answer

    given = await asyncio.gather(*(memo.once("key", ask, len) for _ in range(3)), return_exceptions=True)

    assert [type(each) for each in given] == [OSError, bytes, bytes]


@pytest.mark.parametrize("seed", range(2))
async def test_patches_give_the_trees_and_the_paths_that_gits_index_gives(tmp_path, seed):
    dice, store, commit = random.Random(seed), ObjectStore(tmp_path / "store.git"), None
    blob, index = await store.add_blob(b"a"), Git(env={**store.git.env, "GIT_INDEX_FILE": str(tmp_path / "index")})

    def path():
        return "/".join(dice.choices(["a", "a.b", "a0", "\udcff"], k=dice.randint(1, 3)))

    paths = []
    for _ in range(8):
        names = sorted({path() for _ in range(3)}, key=len)  # so a folder comes after a file of its name, and wins
        written = {name: File(blob=blob, mode=dice.choice([REGULAR, EXECUTABLE, LINK])) for name in names}
        patch = Patch(written=written, removed=[path(), *dice.sample(paths, len(paths) // 3)])
        lines = [f"0 {'0' * 40}\t{name}\0" for name in patch.removed]
        lines += [f"{file.mode} {blob}\t{name}\0" for name, file in written.items()]
        await index.run("update-index", "-z", "--index-info", stdin="".join(lines).encode(errors="surrogateescape"))

        commit = await store.commit(commit, patch, "A change", "coder")

        assert await store.tree(commit) == await index.text("write-tree")
        paths = (await store.files(commit)).paths
        assert paths == list(index.entries("ls-files", "-z"))
