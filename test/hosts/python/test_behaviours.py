"""py_trees behaviours as leaves."""

import textwrap

import pytest


def define(btx, source):
    imports = "import py_trees; from py_trees.common import Access, Status\n"
    btx.leaves(imports + textwrap.dedent(source))


def test_a_behaviour_lives_as_it_does_in_py_trees(btx):
    define(
        btx,
        """
        class Blink(py_trees.behaviour.Behaviour):
            def __init__(self, name, times: int = 1):
                super().__init__(name)
                self.times = times
            def setup(self, **kwargs): print("setup", self.name)
            def initialise(self): self.left = self.times
            def update(self):
                self.left -= 1
                self.feedback_message = "the lamp broke"
                return Status.RUNNING if self.left else Status.FAILURE
            def terminate(self, status): print(status.name, self.left)
            def shutdown(self): print("shutdown", self.name)

        bt.behaviour(Blink, times=2)
        """,
    )
    halted = '<ForceSuccess><Timeout msec="25"><Blink name="a" times="9"/></Timeout></ForceSuccess>'
    report = btx.sim(f'{halted}<Blink name="b"/>', code=1)
    lines = ["setup a", "setup b", "INVALID 6", "FAILURE 0", "shutdown b", "shutdown a"]
    assert report["console"].splitlines()[:-1] == lines and "the lamp broke" in report["text"]


def test_its_keys_are_the_trees_keys_and_ports(btx):
    define(
        btx,
        """
        py_trees.blackboard.Blackboard.set("config/step", 5)

        @bt.behaviour
        class Add(py_trees.behaviour.Behaviour):
            def __init__(self):
                super().__init__("add")
                self.keys = self.attach_blackboard_client()
                self.keys.register_key("config/step", Access.READ)
                self.keys.register_key("total", Access.WRITE)
                self.keys.register_key("log", Access.WRITE)
                self.keys.log = []
            def update(self):
                self.keys.total += self.keys.config.step
                self.keys.log.append(self.keys.total)
                return Status.SUCCESS
        """,
    )
    body = '<Add/><Script code="total *= 10"/><Add config_step="{two}"/><Add total="{two}"/>'
    report = btx.sim(body, blackboard={"total": 1, "two": 2})
    assert report["blackboard"] == {"total": 62, "two": 7, "log": [6, 62, 7]}


def test_the_librarys_own_behaviours_and_composites_run(btx):
    define(
        btx,
        """
        import operator
        from py_trees import behaviours, common, composites

        def Routine(name):
            check = common.ComparisonExpression("door", "open", operator.eq)
            return composites.Sequence(name, memory=True, children=[
                behaviours.TickCounter("count", 2, Status.SUCCESS),
                behaviours.SetBlackboardVariable("ring", "bell", True, overwrite=True),
                behaviours.WaitForBlackboardVariableValue("wait", check),
                behaviours.UnsetBlackboardVariable("forget", "door"),
            ])

        bt.behaviour(Routine)
        bt.behaviour(behaviours.Success)
        """,
    )
    report = btx.sim("<Routine/><Success/>", changes=[{"at": 1, "blackboard": {"door": "open"}}])
    assert report["blackboard"] == {"bell": True} and report["time"] == 1


def test_declared_ports_are_ports(btx):
    define(
        btx,
        """
        from py_trees.ports import BehaviourWithPorts, PortInformation

        @bt.behaviour
        class Scale(BehaviourWithPorts):
            INPUT_PORTS = {"x": PortInformation(float), "by": PortInformation(int, default_value=2)}
            OUTPUT_PORTS = {"y": PortInformation(float)}
            def update(self):
                self._set_output("y", self.get_input("x") * self.get_input("by"))
                return Status.SUCCESS
        """,
    )
    report = btx.sim('<Scale x="1.5" by="3" y="{a}"/><Scale x="{a}" y="{b}"/>')
    assert report["blackboard"] == {"a": 4.5, "b": 9.0}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bt.behaviour(py_trees.behaviours.TickCounter)", "add duration=..."),
        ("bt.behaviour(py_trees.behaviours.Success('s'))", "pass its class"),
        ("bt.behaviour(lambda: 3, id='Three')", "no py_trees Behaviour"),
    ],
)
def test_what_makes_no_behaviour_is_refused(btx, line, words):
    define(btx, line)
    assert words in btx.refusal("leaves.py")


def test_a_condition_is_asked_anew_where_an_action_repeats_its_result(btx):
    define(
        btx,
        """
        from py_trees.behaviours import CheckBlackboardVariableExists as Exists, Running
        bt.behaviour(Exists, id="Stale", variable_name="key")
        bt.behaviour(Exists, id="Fresh", variable_name="key", is_condition=True)
        bt.behaviour(Running, is_condition=True)
        """,
    )
    for leaf, time in [("Stale", 5), ("Fresh", 1)]:
        body = f'<WhileDoElse><{leaf}/><AlwaysSuccess/><Sleep msec="5000"/></WhileDoElse>'
        assert btx.sim(body, changes=[{"at": 1, "blackboard": {"key": 1}}])["time"] == time
    assert "a condition cannot be" in btx.sim("<Running/>", code=3)["text"]
