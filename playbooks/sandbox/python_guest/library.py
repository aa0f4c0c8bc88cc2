"""Only modules that were imported during the build exist in the sandbox, so this imports the standard library."""

import importlib
import pkgutil
import sys
import warnings

# Tools for a terminal or a screen, and modules that act when imported.
_LEFT_OUT = {
    *("__main__", "__phello__", "_pyrepl", "antigravity", "curses", "ensurepip", "idlelib", "pydoc_data"),
    *("test", "this", "tkinter", "turtle", "turtledemo", "venv"),
}


def import_all() -> None:
    with warnings.catch_warnings(action="ignore"):
        for name in sorted(sys.stdlib_module_names):
            _import(name)
        sys.modules["sysconfig"].get_config_vars()  # which imports a module of its own


def _import(name: str) -> None:
    if name.rpartition(".")[2] in _LEFT_OUT:
        return
    try:
        module = importlib.import_module(name)
    except Exception:  # it needs something that WASI lacks, and each says so in its own way
        return
    for inner in sorted(found.name for found in pkgutil.iter_modules(getattr(module, "__path__", []))):
        _import(f"{name}.{inner}")
