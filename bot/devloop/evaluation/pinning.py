"""Pins packages for what has no design: the baseline's work, and the hidden tests."""

from collections.abc import Sequence

from devloop.api import Conventions, Design, Exports, Packages, Runtime, Stack, UnitDesign


async def pin(stack: Stack, packages: Sequence[str]) -> Packages:
    """Pins packages by the rules that an Architect is held to. Raises Rejected and EnvironmentFault."""
    unit = UnitDesign.model_construct(
        id="whole-be", summary="", stack=stack.name, runtime=Runtime(kind="library"), exports=Exports(), acceptance=[]
    )
    conventions = Conventions(framework="none", errors="", packages={stack.name: list(packages)})
    design = Design.model_construct(conventions=conventions, units=[unit], entry=unit.id, cases=[], readme="")
    return await stack.resolve(design)
