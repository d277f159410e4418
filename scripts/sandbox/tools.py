"""Installs Python packages in an environment of their own, and prints its folder.

tools.py REQUIREMENT...
"""

import sys

from cache import folder_for, make_venv, once

if __name__ == "__main__":
    requirements = sys.argv[1:]
    prefix = folder_for("tools", requirements)
    description = f"installing {', '.join(requirements)}"
    once(prefix / "installed", description, lambda: make_venv(prefix, requirements))
    print(prefix)
