import pytest

from devloop.agents.acp.guard import has_inline_json


@pytest.mark.parametrize(
    "command",
    [
        """curl -d '{"name": "Ann"}' localhost""",
        r"""curl --data "{\"name\": \"Ann\"}" localhost""",
        r"""curl -d "{\"id\": $id, \"name\": \"${name}\"}" localhost""",
        """curl -d '{"id": '"$id"'}' localhost""",
        """echo '[{"a": [1, 2]}]' > data.json""",
        """app <<< '{\n  "名前": null\n}'""",
        """cat > a <<E\ntext\nE\necho '{"a": 1}'""",
        """app '{"a": 1}' <<E\ntext\nE""",
    ],
)
def test_inline_json_is_seen(command):
    assert has_inline_json(command)


@pytest.mark.parametrize(
    "command",
    [
        "curl --data @/tmp/body.json localhost",
        "find . -exec wc {} + && mkdir {a,b} && echo ${HOME} '{}'",
        """awk '{print "a"}' file; jq '{"name": .name}' file""",
        """cat > body.json <<'EOF'\n{"name": "Ann"}\nEOF""",
        """cat <<-"EOF" > a.py\n\tEOFS = {"a": 1}\n\tEOF\ncat <<B\n{"b": 2}\nB""",
        '{"a":' * 20_000,
        "",
    ],
    ids=lambda command: command[:30],
)
def test_other_commands_pass(command):
    assert not has_inline_json(command)
