"""Imports the files and modules that define leaves."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path

from ._ports import Problem


def load(name: str) -> bool:
    """`name` is an absolute path or a module's name. Gives whether it was new."""
    if os.path.isabs(name):
        return _load_file(Path(name))
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    is_new = name not in sys.modules
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        fix = "source its workspace, or give the path of a .py file"
        raise Problem(f"{sys.executable} has no module `{error.name}`; {fix}") from None
    return is_new


def _load_file(path: Path) -> bool:
    """It gets the name by which its neighbours import it, so that it runs only once."""
    if _is_imported(path):
        return False
    parts, root = [path.stem] * (path.stem != "__init__"), path.parent
    while (root / "__init__.py").exists() and root.name.isidentifier():
        parts, root = [root.name, *parts], root.parent
    # Last, so that a file such as queue.py hides nothing from the libraries that come later.
    if str(root) not in sys.path:
        sys.path.append(str(root))
    name = ".".join(parts)
    if not _finds(parts, root):
        name = f"{path.stem.replace('.', '_')}_{len(sys.modules)}"
    elif len(parts) > 1:
        importlib.import_module(name.rpartition(".")[0])
        if name in sys.modules:
            return True
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        raise Problem("the name of a Python file ends in .py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Cached bytecode would miss an edit that keeps the file's size within one second.
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return True


def _finds(parts: list[str], root: Path) -> bool:
    """Whether an import of that name would look in `root`."""
    if not (parts and all(part.isidentifier() for part in parts)):
        return False
    try:
        spec = importlib.util.find_spec(parts[0])
    except ValueError:
        return False
    place = Path(spec.origin) if spec and spec.origin else None
    return place in (root / f"{parts[0]}.py", root / parts[0] / "__init__.py")


def _is_imported(path: Path) -> bool:
    # Asking a lazy module for an attribute would load it.
    files = [getattr(it, "__dict__", {}).get("__file__") or "" for it in [*sys.modules.values()]]
    return any(
        file.endswith(path.name) and Path(file).resolve() == path.resolve() for file in files
    )
