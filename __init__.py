"""Facewright gives a neutral head expressions, bones and animation."""

import gc
import importlib
import pkgutil
from types import ModuleType
from typing import Any

# Modules of these packages define the classes that Blender must know, and may have register() and unregister().
_REGISTERED_PACKAGES = ("settings", "operators", "panels")


def _modules() -> list[ModuleType]:
    packages = [importlib.import_module(f".{name}", __package__) for name in _REGISTERED_PACKAGES]
    found = [
        importlib.import_module(f".{module.name}", package.__name__)
        for package in packages
        for module in pkgutil.iter_modules(package.__path__)
    ]
    # Sub-panels and nested settings hang from a root, which has to come first.
    found.sort(key=lambda module: not module.__name__.endswith(".root"))
    return [*found, importlib.import_module(".cli.blender_command", __package__)]


def _classes(module: ModuleType) -> list[Any]:
    """Those that carry the add-on's name, in the order of their definition."""
    own = (item for item in vars(module).values() if isinstance(item, type) and item.__module__ == module.__name__)
    return [cls for cls in own if cls.__name__.startswith(("FACEWRIGHT_", "Facewright"))]


def register() -> None:
    import bpy

    # Importing makes only objects that stay, and collecting among them takes a quarter of the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        modules = _modules()
    finally:
        if collecting:
            gc.enable()
    for module in modules:
        for cls in _classes(module):
            bpy.utils.register_class(cls)
        if hasattr(module, "register"):
            module.register()


def unregister() -> None:
    import bpy

    for module in reversed(_modules()):
        if hasattr(module, "unregister"):
            module.unregister()
        for cls in reversed(_classes(module)):
            bpy.utils.unregister_class(cls)
