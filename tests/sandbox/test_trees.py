import os

import pytest

from devloop.records.errors import Rejected
from devloop.sandbox.trees import MAX_BYTES, MAX_FILES, read_files, write_tree


def read_tree(folder):
    return read_files(folder, MAX_FILES, MAX_BYTES)


def test_only_regular_files_leave(tmp_path):
    kept = {"app/在庫 1.py": b"a", "app/data/words.json": b"[]", ".env.example": b""}
    write_tree(tmp_path / "draft", kept)
    (tmp_path / "secret").write_text("canary")
    (tmp_path / "draft/file-link").symlink_to(tmp_path / "secret")
    (tmp_path / "draft/folder-link").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "draft/pipe")
    assert read_tree(tmp_path / "draft") == kept


def test_a_missing_folder_is_empty(tmp_path):
    assert read_tree(tmp_path / "none") == {}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({str(n): b"" for n in range(MAX_FILES + 1)}, "more than 1000 files"),
        ({"big": bytes(MAX_BYTES + 1)}, "With big, the files exceed 8 MiB"),
        ({"a/" * 30 + "file": b""}, "nested"),
        ({"two\nlines": b""}, "printable"),
        ({os.fsdecode(b"\xff"): b""}, "printable"),
    ],
)
def test_a_draft_past_a_limit_is_refused_with_the_reason(tmp_path, files, message):
    write_tree(tmp_path / "draft", files)
    with pytest.raises(Rejected, match=message):
        read_tree(tmp_path / "draft")


def test_a_tree_cannot_be_written_outside_its_folder(tmp_path):
    with pytest.raises(ValueError, match="inside the tree"):
        write_tree(tmp_path / "draft", {"../escaped": b""})


def test_a_folder_that_becomes_a_link_while_it_is_read_is_not_followed(tmp_path):
    write_tree(tmp_path / "draft", {"app/a.py": b""})
    write_tree(tmp_path / "private", {"a.py": b"canary"})

    def swap(path):
        if path.name == "app":
            path.rename(tmp_path / "gone")
            path.symlink_to(tmp_path / "private")
        return False

    with pytest.raises(Rejected, match="'app' can't be read"):
        read_files(tmp_path / "draft", 10, 100, skip=swap)
