"""Makes Python import the copy of the base, wherever an installation points at the head's checkout.

`exhibit` puts this folder first on PYTHONPATH for the base's checks, so Python runs it at its start.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType

HERE = os.path.dirname(os.path.abspath(__file__))

with open(os.path.join(HERE, "sources.json"), encoding="utf-8") as listing:
    SOURCES = json.load(listing)
HEAD: str = SOURCES["head"]
COPY: str = SOURCES["copy"]
TRACKED = frozenset(SOURCES["files"])


def name_within(root: str, path: str) -> str | None:
    """The name of `path` from `root`, if it lies there."""
    resolved = os.path.realpath(path)
    if resolved != root and not resolved.startswith(root + os.sep):
        return None
    return resolved[len(root) + 1 :].replace(os.sep, "/")


def redirected(search_path: list[str]) -> list[str]:
    """Puts the copy's folder before each of the head's, which stays for the sake of its package metadata."""
    entries = []
    for entry in search_path:
        name = name_within(HEAD, entry)
        if name is not None and (name == "" or any(file.startswith(name + "/") for file in TRACKED)):
            entries.append(os.path.join(COPY, name))
        if os.path.abspath(entry) != HERE:
            entries.append(entry)
    return entries


def generated_module(name: str, search_path: Sequence[str]) -> ModuleSpec | None:
    """A module that installing wrote among the head's sources, such as `_version.py`."""
    for entry in search_path:
        folder = name_within(COPY, entry)
        if folder is None:
            continue
        file = f"{folder}/{name.rpartition('.')[2]}.py"
        if file not in TRACKED and os.path.isfile(os.path.join(HEAD, file)):
            return spec_from_file_location(name, os.path.join(HEAD, file))
    return None


class CopyFinder:
    """Asks the finders after it, and trades a tracked file of the head for the copy's."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = self.ask_others(name, path, target)
        if spec is None:
            return generated_module(name, path or [])
        if not spec.has_location or spec.origin is None:
            return spec
        file = name_within(HEAD, spec.origin)
        if file is None or file not in TRACKED:
            return spec
        own = os.path.join(COPY, file)
        if not os.path.isfile(own):
            raise ModuleNotFoundError(f"No module named {name!r} at the base", name=name)
        return spec_from_file_location(name, own)

    def ask_others(self, name: str, path: Sequence[str] | None, target: ModuleType | None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                return spec
        return None


def run_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize", sys.path)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(module_from_spec(spec))


sys.path[:] = redirected(sys.path)
sys.meta_path.insert(0, CopyFinder())
run_hidden_sitecustomize()
