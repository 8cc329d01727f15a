"""Importing the Python files and modules that a job names."""

import hashlib
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

_FILES: dict[str, Path] = {}


def import_plugin(plugin: str, folder: Path) -> ModuleType:
    if not plugin.endswith(".py"):
        return import_module(plugin)
    path = (folder / plugin).resolve()
    name = f"prefect_digest_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
        _FILES[name] = path
    return sys.modules[name]


def file_of(module: str) -> Path | None:
    """The plugin file that was imported under this name, if one was."""
    return _FILES.get(module)
