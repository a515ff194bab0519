import pytest

from devloop.records.text import trimmed


@pytest.mark.parametrize("limit", range(200, 210))
def test_a_long_text_keeps_whole_lines_of_its_start_and_its_end(limit):
    lines = [f"line {number}" for number in range(100)]
    text = "\n".join(lines)

    head, _, rest = trimmed(text, limit).partition("\n[")
    left_out, _, tail = rest.partition(" characters left out]\n")

    assert text.startswith(head + "\n")
    assert text.endswith("\n" + tail)
    assert limit * 3 / 4 <= len(head + tail) <= limit
    assert int(left_out) == len(text) - len(head + tail)


def test_a_long_line_is_cut_rather_than_dropped():
    text = "$ make\n" + "x" * 1000 + "\nfailed"

    assert trimmed(text, 100) == f"$ make\n{'x' * 43}\n[914 characters left out]\n{'x' * 43}\nfailed"
