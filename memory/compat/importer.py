"""An import hook that serves the old names in `renames`, each with a DeprecationWarning."""

import inspect
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, wraps
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from memory.compat.renames import ARGUMENTS, ATTRIBUTES, MODULES, NAMES

_OLD_PATHS = {*MODULES, *NAMES, *ATTRIBUTES}
_replaced: dict[tuple[str, str], list[Any]] = defaultdict(list)


class Finder(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # A real file wins, so that a later module can take an old path. A leftover folder does not.
        spec = PathFinder.find_spec(fullname, path) if fullname in _OLD_PATHS else None
        if spec and spec.origin:
            spec.loader = _KeptLoader(fullname, spec.origin)
            return spec
        if fullname in MODULES:
            is_package = any(old.startswith(f"{fullname}.") for old in MODULES)
            return ModuleSpec(fullname, _MovedLoader(), is_package=is_package)
        return None


class _MovedModule(ModuleType):
    """Holds nothing itself. Writes go through too, so patching an old name still has its effect."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [name for name in dir(self) if not name.startswith("_")]
        if _is_special(name):
            raise AttributeError(name)
        if (submodule := f"{self.__name__}.{name}") in MODULES:
            return import_module(submodule)
        return _old_name(self.__name__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if _is_special(name) or isinstance(value, _MovedModule):
            super().__setattr__(name, value)
            return
        _write_through(self.__name__, name, value)

    def __delattr__(self, name: str) -> None:
        _delete_through(self.__name__, name)

    def __dir__(self) -> list[str]:
        return sorted({*dir(import_module(MODULES[self.__name__])), *NAMES.get(self.__name__, ())})


class _MovedLoader(Loader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _MovedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        import_module(MODULES[module.__name__])
        _warn(module.__name__, MODULES[module.__name__])


class _KeptModule(ModuleType):
    """A module that is still there, and has lost a name."""

    def __getattr__(self, name: str) -> Any:
        lost = NAMES.get(self.__name__, {})
        if name == "__all__":
            return [name for name in (*vars(self), *lost) if not name.startswith("_")]
        if name not in lost:
            raise AttributeError(f"module '{self.__name__}' has no attribute '{name}'")
        return _old_name(self.__name__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._has_lost(name):
            _write_through(self.__name__, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if self._has_lost(name):
            _delete_through(self.__name__, name)
        else:
            super().__delattr__(name)

    def _has_lost(self, name: str) -> bool:
        return name in NAMES.get(self.__name__, ()) and name not in vars(self)


class _KeptLoader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _KeptModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for path, new in ATTRIBUTES.get(self.name, {}).items():
            owner, old = path.split(".")
            setattr(getattr(module, owner), old, _old_attribute(owner, old, new))


def _write_through(module: str, name: str, value: Any) -> None:
    new_module, new_name = _location(module, name)
    _replaced[module, name].append(getattr(import_module(new_module), new_name, None))
    # Undoing a patch puts back what was read, which may be our wrapper.
    setattr(import_module(new_module), new_name, _originals.get(id(value), value))


def _delete_through(module: str, name: str) -> None:
    new_module, new_name = _location(module, name)
    # Patching tools undo by deleting what the old module did not itself hold. The new one must keep its own.
    if (earlier := _replaced[module, name]) and (value := earlier.pop()) is not None:
        setattr(import_module(new_module), new_name, value)
    else:
        delattr(import_module(new_module), new_name)


def _old_name(module: str, name: str) -> Any:
    new_module, new_name = _location(module, name)
    value = getattr(import_module(new_module), new_name)
    _warn(f"{module}.{name}", f"{new_module}.{new_name}")
    renamed = ARGUMENTS.get(module, {}).get(name)
    # What a program has patched in takes the old arguments already.
    if renamed and inspect.isfunction(value) and value.__module__ == new_module:
        return _with_old_arguments(value, module, name)
    return value


def _old_attribute(owner: str, old: str, new: str) -> property:
    def read(instance: object) -> Any:
        _warn(f"{owner}.{old}", f"{owner}.{new}")
        return getattr(instance, new)

    return property(read)


def _location(module: str, name: str) -> tuple[str, str]:
    new_module, _, new_name = NAMES.get(module, {}).get(name, name).rpartition(":")
    return new_module or MODULES.get(module, module), new_name


_originals: dict[int, Callable[..., Any]] = {}


@cache
def _with_old_arguments(function: Callable[..., Any], module: str, name: str) -> Callable[..., Any]:
    new_of = ARGUMENTS[module][name]
    old_of = {new: old for old, new in new_of.items()}

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **{new_of.get(name, name): value for name, value in kwargs.items()})

    signature = inspect.signature(function)
    parameters = [p.replace(name=old_of.get(p.name, p.name)) for p in signature.parameters.values()]
    vars(call)["__signature__"] = signature.replace(parameters=parameters)
    call.__module__, call.__qualname__ = module, name  # Where pickle looks for it.
    _originals[id(call)] = function
    return call


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _warn(old: str, new: str) -> None:
    """At the caller's line. Python's default filters hide a DeprecationWarning that points anywhere else."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith((__name__, "importlib")):
        # `warn` does not count the frames of the import system's frozen core.
        if "importlib._bootstrap" not in frame.f_code.co_filename:
            level += 1
        frame = frame.f_back
    warnings.warn(f"{old} is now {new}.", DeprecationWarning, stacklevel=level)


def install() -> None:
    sys.meta_path.insert(0, Finder())
