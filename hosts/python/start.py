"""Starts the host from the executor's own copy of the package, which comes in the environment.

That copy wins over an installed one, which may be of another version.
"""

import sys

# `python3 -c` searches the working folder first, where any file could hide a standard module.
sys.path[:] = [folder for folder in sys.path if folder]

import linecache  # noqa: E402
import os  # noqa: E402
from importlib import import_module  # noqa: E402
from importlib.machinery import ModuleSpec  # noqa: E402
from types import ModuleType  # noqa: E402

PREFIX = "BT_EXECUTOR_MODULE_"


class Embedded:
    def __init__(self) -> None:
        names = [name.removeprefix(PREFIX) for name in os.environ if name.startswith(PREFIX)]
        self.sources = {f"bt_executor.{name}": os.environ.pop(PREFIX + name) for name in names}
        self.sources["bt_executor"] = self.sources.pop("bt_executor.__init__")

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        spec = ModuleSpec(name, self, is_package="." not in name)  # type: ignore[arg-type]
        return spec if name in self.sources else None

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source, file = self.sources[module.__name__], f"({module.__name__})"
        linecache.cache[file] = (len(source), None, source.splitlines(True), file)
        exec(compile(source, file, "exec"), module.__dict__)


if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit(f"Python leaves need Python 3.10 or later, and {sys.executable} is older")
sys.meta_path.insert(0, Embedded())
import_module("bt_executor._process").main()
