"""A stack: one command-line tool in POSIX shell, with no packages."""

from devloop.api import Design, Environment, Machine, RoleName, Scaffold, Stack, hookimpl

_GUIDES = {
    "architect": "The stack `sh` builds one command in POSIX shell, as the only unit.",
    "coder": "Write main.sh in POSIX shell. `./run` starts it.",
    "tester": "Write one script for each test, such as tests/greets.sh for the test `greets`. Exit 1 to fail.",
}
_RUN = b"""#!/bin/sh
exec sh "$(dirname "$0")/main.sh" "$@"
"""
_TEST = b"""#!/bin/sh
# Runs each script in tests/, and reports in TAP. Each failure is marked as that of an assertion.
cd "$(dirname "$0")" || exit
count=0 status=0
for test in tests/*.sh; do
  count=$((count + 1))
  if sh -e "$test" >&2; then result=ok; else result="not ok" status=1; fi
  echo "$result $count - $(basename "$test" .sh)"
  [ "$result" = ok ] || printf '  ---\\n  operator: assert\\n  ...\\n'
done
echo "1..$count"
exit $status
"""


class ShellStack:
    name = "sh"

    def guide(self, role: RoleName, design: Design | None) -> str:
        return _GUIDES.get(role, "")

    def design_problems(self, design: Design) -> list[str]:
        fits = [unit.runtime.kind for unit in design.units] == ["command"]
        return [] if fits else ["With the stack sh, the design is one command."]

    def scaffold(self, design: Design, machine: Machine) -> Scaffold:
        return Scaffold(
            files={"run": _RUN, "test": _TEST, "main.sh": b"", "tests/syntax.sh": b"sh -n main.sh\n"},
            environments=[Environment(test="./test | tee $JUNIT_XML", start="./run")],
            needs="A POSIX shell",
            paths={design.entry: ["main.sh"]},
        )


@hookimpl
def devloop_stacks() -> list[Stack]:
    return [ShellStack()]
