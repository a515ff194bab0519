"""Spots JSON in a command line, where a model's quoting goes wrong and it then blames the code."""

import json
import re

ADVICE = (
    "The command was not run, because it has JSON inline. Write the JSON to a file under /tmp and pass the file, "
    "as in `curl --data @/tmp/body.json`. Then go on with the task."
)

_HERE_DOCUMENT = re.compile(r"""(<<-?[ \t]*['"\\]?(\w+)['"]?[^\n]*\n)(?:.*?\n)??\t*\2$""", re.DOTALL | re.MULTILINE)
_OBJECT_START = re.compile(r'\{\s*"')
_VARIABLE = re.compile(r"""['"]*\$(?:\w+|\{\w+\})['"]*""")
_MOST_TRIED = 200


def has_inline_json(command: str) -> bool:
    """Says whether a command holds an object with a key.

    A here-document is a way to write a file, so its text doesn't count.
    """
    text = _HERE_DOCUMENT.sub(r"\1", command).replace('\\"', '"')
    text = _VARIABLE.sub("0", text)
    return any(_is_object(text, found.start()) for found in list(_OBJECT_START.finditer(text))[:_MOST_TRIED])


def _is_object(text: str, start: int) -> bool:
    try:
        json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        return False
    return True
