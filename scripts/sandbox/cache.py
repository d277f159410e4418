"""Installs things once, outside the checkout, whatever else runs or gets interrupted."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


def folder_for(name: str, *recipe: object) -> Path:
    """A place in the cache that changes with the recipe, so that no checkout spoils another's."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bt_executor"
    digest = hashlib.sha256(repr((sys.version_info[:2], recipe)).encode()).hexdigest()
    return Path(os.environ.get("BT_CACHE") or default).resolve() / f"{name}-{digest[:8]}"


def once(stamp: Path, description: str, install: Callable[[], None], version: str = "") -> None:
    """Runs `install` unless an earlier run got to its end. One process at a time gets in."""
    stamp.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{stamp.parent}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != version:
            print(f"bt_executor: {description} (once) in {stamp.parent}", file=sys.stderr)
            stamp.unlink(missing_ok=True)
            install()
            stamp.write_text(version)


def make_venv(prefix: Path, requirements: list[str]) -> None:
    """Starts from nothing, since an interrupted pip leaves packages that only look whole."""
    shutil.rmtree(prefix, ignore_errors=True)
    run(sys.executable, "-m", "venv", prefix)
    # Isolated, or pip would leave out whatever happens to be on PYTHONPATH.
    pip = [prefix / "bin/python", "-I", "-m", "pip"]
    run(*pip, "install", "--quiet", "--disable-pip-version-check", *requirements)


def run(*command: object) -> str:
    """Returns a command's output, or shows its end and exits."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        shown = (done.stdout.splitlines()[-10:], done.stderr.splitlines()[-30:])
        sys.exit("\n".join([*shown[0], *shown[1], f"bt_executor: {' '.join(words[:3])} failed"]))
    return done.stdout


def require(*programs: str) -> None:
    for program in programs:
        if shutil.which(program) is None:
            sys.exit(f"bt_executor: {program} is needed and is not on PATH")
