"""Runs `btx`, which `BTX` names, on leaf files in a temporary folder."""

import json
import os
import subprocess
import textwrap

import pytest

IMPORTS = (
    "import asyncio, dataclasses, enum, time; from typing import *; import bt_executor as bt\n"
)


class Btx:
    def __init__(self, folder):
        self.folder = folder

    def file(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")

    def leaves(self, source, name="leaves.py"):
        self.file(name, IMPORTS + textwrap.dedent(source))

    def tree(self, body, subtrees=""):
        main = f'<BehaviorTree ID="Main"><Sequence>{body}</Sequence></BehaviorTree>'
        root = '<root BTCPP_format="4" main_tree_to_execute="Main">'
        self.file("tree.xml", f"{root}{main}{subtrees}</root>")

    def run(self, *arguments, code=0):
        command = [os.environ["BTX"], *arguments]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120)
        assert run.returncode == code, run.stdout + run.stderr
        return run

    def sim(self, body, code=0, subtrees="", **scenario):
        """The report, with the console under `console` and all of it under `text`."""
        self.tree(body, subtrees)
        self.file("s.json", json.dumps(scenario))
        options = ["--python=leaves.py", "--scenario=s.json", "--format=json"]
        run = self.run("sim", "tree.xml", *options, code=code)
        return json.loads(run.stdout) | {"console": run.stderr, "text": run.stdout + run.stderr}

    def refusal(self, *files):
        return self.run("nodes", *(f"--python={file}" for file in files), code=2).stderr


@pytest.fixture
def btx(tmp_path):
    return Btx(tmp_path)
