"""A recipe rule: a repository with a Makefile is tested by its goal `test`, or else by `check`."""

from devloop.api import Environment, Files, Machine, RecipeRule, Tree, hookimpl


class Make:
    name = "make"
    sources = ("*",)

    @property
    def programs(self) -> Tree:
        return {}

    async def propose(self, files: Files, machine: Machine) -> list[Environment]:
        makefile = b"\n" + (await files.read("Makefile") or b"")
        return [Environment(test=f"make {goal}") for goal in ("test", "check") if f"\n{goal}:".encode() in makefile]


@hookimpl
def devloop_recipe_rules() -> list[RecipeRule]:
    return [Make()]
