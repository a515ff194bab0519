"""A mypy plugin that checks `**changes: FieldOf[SomeRecord]`: each keyword must be a field, and of its type."""

from collections.abc import Callable

from mypy.nodes import ARG_NAMED_OPT, CallExpr, Var
from mypy.plugin import FunctionSigContext, MethodSigContext, Plugin
from mypy.types import CallableType, Instance, get_proper_type

Context = FunctionSigContext | MethodSigContext


class FieldsPlugin(Plugin):
    def get_function_signature_hook(self, fullname: str) -> Callable[[Context], CallableType] | None:
        return _with_fields if fullname.startswith("devloop") else None

    get_method_signature_hook = get_function_signature_hook


def plugin(_version: str) -> type[Plugin]:
    return FieldsPlugin


def _with_fields(ctx: Context) -> CallableType:
    """Adds to the signature a typed parameter for each field that the call names."""
    signature, call = ctx.default_signature, ctx.context
    marker = get_proper_type(rest.typ) if (rest := signature.kw_arg()) else None
    if not (isinstance(call, CallExpr) and isinstance(marker, Instance) and marker.type.name == "FieldOf"):
        return signature
    if not isinstance(record := get_proper_type(marker.args[0]), Instance):
        return signature
    fields = {}
    for name in (name for name in call.arg_names if name and name not in signature.arg_names[:-1]):
        if (symbol := record.type.get(name)) and isinstance(symbol.node, Var) and symbol.node.type:
            fields[name] = symbol.node.type
        else:
            ctx.api.fail(f'"{record.type.name}" has no field "{name}"', call)
    return signature.copy_modified(
        arg_names=[*signature.arg_names[:-1], *fields, signature.arg_names[-1]],
        arg_types=[*signature.arg_types[:-1], *fields.values(), signature.arg_types[-1]],
        arg_kinds=[*signature.arg_kinds[:-1], *[ARG_NAMED_OPT] * len(fields), signature.arg_kinds[-1]],
    )
