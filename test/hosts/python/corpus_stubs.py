"""The stubs of the recorded cases. `stubs.json` holds their results, and `events` their log."""

import itertools
import json
from pathlib import Path

import bt_executor as bt
from py_trees.behaviour import Behaviour
from py_trees.common import Status

EVENTS = Path(__file__).with_name("events").open("a", buffering=1)  # noqa: SIM115


def results_of(id):
    stubs = json.loads(Path(__file__).with_name("stubs.json").read_text())
    return itertools.cycle(stubs[id]["returns"])


class ActionStub(Behaviour):
    def __init__(self, name, stub):
        super().__init__(name)
        self.stub = stub

    def setup(self, **_):
        self.results = results_of(self.stub)

    def initialise(self):
        self.event = "start"

    def update(self):
        print(f"{self.stub}:{self.event}", file=EVENTS)
        self.event = "running"
        return Status[next(self.results)]

    def terminate(self, new_status):
        if new_status == Status.INVALID:
            print(f"{self.stub}:halted", file=EVENTS)


def define_condition(id):
    @bt.condition(id=id)
    class ConditionStub:
        def __init__(self):
            self.results = results_of(id)

        def __call__(self):
            print(f"{id}:tick", file=EVENTS)
            return next(self.results) == "SUCCESS"


for number in range(25):
    bt.behaviour(ActionStub, id=f"A{number}", stub=f"A{number}")
    define_condition(f"C{number}")
