"""Stand-ins that put up with any use, so that only an assertion can tell them from the real thing."""

import sys
from collections.abc import Iterator
from enum import Enum, auto
from types import ModuleType
from typing import Any, ClassVar


class Mood(Enum):
    """No one wrong value fails both `assert found` and `assert not found`, so a test meets several."""

    NOTHING = auto()  # false, empty, equal to nothing else
    ANYTHING = auto()  # true, holds everything, equal to everything
    NONE = auto()  # calls return None


def _agree(*_: object) -> bool:
    return Hollow.mood_ is Mood.ANYTHING


def _another(*_: object) -> "Hollow":
    return Hollow()


class Hollow:
    mood_: ClassVar[Mood] = Mood.ANYTHING

    def __call__(self, *args: object, **options: object) -> "Hollow | None":
        return None if Hollow.mood_ is Mood.NONE else Hollow()

    def __getattr__(self, name: str) -> "Hollow":
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(self).setdefault(name, Hollow())  # type: ignore[no-any-return]

    def __eq__(self, other: object) -> bool:
        return other is self or _agree()

    def __hash__(self) -> int:
        return 0

    def __len__(self) -> int:
        return int(_agree())

    def __iter__(self) -> Iterator["Hollow"]:
        return iter([Hollow()] * len(self))

    def __float__(self) -> float:
        return float(len(self))

    def __repr__(self) -> str:
        return "<hollow>"

    def __format__(self, _: str) -> str:
        return repr(self)

    def __exit__(self, *_: object) -> None:
        pass

    def __setitem__(self, *_: object) -> None:
        pass

    __int__ = __len__
    __contains__ = __instancecheck__ = __lt__ = __le__ = __gt__ = __ge__ = _agree
    __getitem__ = __enter__ = __abs__ = __neg__ = __round__ = _another
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _another


class Spoiled:
    """A reply, or a command's result, with the opposite status and a hollow body."""

    def __init__(self, status: int, wrong_status: int) -> None:
        self._status, self._wrong_status = status, wrong_status
        self.shown = False  # a fixture that checks the status must get through

    @property
    def status_code(self) -> int:
        return self._wrong_status if self.shown else self._status

    returncode = status_code

    @property
    def ok(self) -> bool:
        return self.status_code < 400

    def __getattr__(self, name: str) -> Hollow:
        return Hollow()


def hollow_out(module: str, test_namespaces: list[dict[str, Any]]) -> None:
    """Replace what a module exports, there and wherever tests hold it. Exceptions stay, for `pytest.raises`."""
    own = [vars(each) for name, each in sys.modules.items() if name.partition(".")[0] == module]
    constants = {(name, id(value)) for namespace in own for name, value in namespace.items() if not callable(value)}
    held = [
        (namespace, name)
        for namespace in test_namespaces
        for name, value in namespace.items()
        if (name, id(value)) in constants or str(getattr(value, "__module__", "")).partition(".")[0] == module
    ]
    held += [(namespace, name) for namespace in own for name in namespace]
    for namespace, name in held:
        if not _stays(name, namespace[name]):
            namespace[name] = Hollow()


def _stays(name: str, value: object) -> bool:
    is_exception = isinstance(value, type) and issubclass(value, BaseException)
    return name.startswith("__") or is_exception or isinstance(value, ModuleType)
