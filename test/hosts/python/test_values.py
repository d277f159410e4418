"""What crosses between the blackboard and a leaf."""

import pytest


def test_literals_and_keys_arrive_as_their_annotations_say(btx):
    cases = [
        # The annotation, a literal, the same as a key's value, and what arrives.
        ("float", "30", 30, "30.0"),
        ("int", "30.0", "30", "30"),
        ("int", "18446744073709551615", 2**64 - 1, "18446744073709551615"),
        ("bool", "True", 1, "True"),
        ("str", "3", 3, "'3'"),
        ("bytes", "1;255", [1, 255], r"b'\x01\xff'"),
        ("list[float]", "1;2.5;", [1, 2.5], "[1.0, 2.5]"),
        ("list[str]", "json:[&quot;a;b&quot;]", ["a;b"], "['a;b']"),
        ("list[int]", "", [], "[]"),
        ("Sequence[tuple[int, str]]", "1;a;2;b", [[1, "a"], [2, "b"]], "[(1, 'a'), (2, 'b')]"),
        ("set[int]", "1;1", [1], "{1}"),
        ("dict[str, float]", "json:{&quot;a&quot;: 1}", {"a": 1}, "{'a': 1.0}"),
        ("Side", "LEFT", "l", "<Side.LEFT: 'l'>"),
        ("Literal[1, 2]", "2", 2, "2"),
        ("Optional[float]", "2", 2, "2.0"),
        ("int | str", "x", "x", "'x'"),
        ("Box", "a;2", {"sku": "a", "kg": 2, "other": 1}, "Box(sku='a', kg=2.0)"),
        ("Box", "json:{&quot;sku&quot;: &quot;a&quot;}", {"sku": "a"}, "Box(sku='a', kg=1.0)"),
        ("pathlib.Path", "a/b", "a/b", "PosixPath('a/b')"),
        ("Any", "3", "3", "'3'"),
    ]
    source = """
import pathlib
Side = enum.Enum("Side", {"LEFT": "l"})
@dataclasses.dataclass
class Box:
    sku: str
    kg: float = 1.0
"""
    body, before = "", {}
    after: dict[str, str] = {}
    for n, (annotation, literal, value, shown) in enumerate(cases):
        source += f"@bt.function\ndef F{n}(x: {annotation}) -> str: return repr(x)\n"
        body += f'<F{n} x="{literal}" result="{{a{n}}}"/><F{n} x="{{k{n}}}" result="{{b{n}}}"/>'
        before[f"k{n}"] = value
        after |= {f"a{n}": shown, f"b{n}": shown}
    btx.leaves(source)
    blackboard = btx.sim(body, blackboard=before)["blackboard"]
    assert {key: blackboard[key] for key in after} == after


def test_results_reach_scripts_and_other_leaves(btx):
    btx.leaves("""
        import numpy
        class Side(enum.Enum):
            LEFT = 1
        @dataclasses.dataclass
        class Item:
            sku: str
            parts: list["Item"]
        @dataclasses.dataclass
        class Order:
            count: int
            side: Side
            first: Item
            note: str | None = None
            mean: float = 0

        @bt.function
        def Take(count: int) -> Order:
            return Order(count + 1, Side.LEFT, Item("a", [Item("b", [])]), mean=numpy.float32(2))

        @bt.function
        def Loose():
            return {"xs": (1, 2.5, "x"), "flag": numpy.bool_(1), "n": numpy.int8(3)}

        @bt.function
        def Reverse(xs: list[float], ns: list) -> tuple[list[float], list]:
            return numpy.array(xs[::-1]), ns[::-1]
    """)
    xs, ns = [n / 2 + 0.25 for n in range(40)], [*range(-20, 20), "x"]
    report = btx.sim(
        """<Take count="{n}" side="{side}" first="{first}" note="{note}" mean="{mean}"/>
        <Repeat num_cycles="{n}"><Script code="sku := first.parts[0].sku"/></Repeat>
        <Loose result="{loose}"/><Reverse xs="{xs}" ns="{ns}" result="{both}"/>""",
        blackboard={"n": 1, "note": "old", "xs": xs, "ns": ns},
    )["blackboard"]
    assert [report[key] for key in ("n", "side", "sku", "mean")] == [2, "LEFT", "b", 2.0]
    assert "note" not in report
    assert report["loose"] == {"xs": [1, 2.5, "x"], "flag": True, "n": 3}
    assert report["both"] == [xs[::-1], ns[::-1]]


def test_every_sample_message_crosses_both_ways(btx):
    btx.leaves("""
        from test_msgs import message_fixtures as fixtures
        from test_msgs.action import Fibonacci
        SAMPLES = [Fibonacci.Feedback(sequence=[1, 2])]
        for name in dir(fixtures):
            SAMPLES += getattr(fixtures, name)() if name.startswith("get_msg_") else []

        @bt.function
        def Samples() -> list: return SAMPLES

        @bt.function
        def Count(samples: list) -> int:
            for got, sample in zip(samples, SAMPLES, strict=True):
                assert got == sample and got is not sample, (got, sample)
            return len(samples)
    """)
    body = '<Samples result="{a}"/><Script code="b := a"/><Count samples="{b}" result="{n}"/>'
    assert btx.sim(body)["blackboard"]["n"] > 20


def test_messages_are_rclpy_objects_from_parts_of_them_and_from_literals(btx):
    btx.leaves("""
        from builtin_interfaces.msg import Duration
        from geometry_msgs.msg import PoseStamped
        from nav_msgs.msg import Path

        @bt.function
        def Join(path: Path, last: PoseStamped, wait: Duration) -> Path:
            assert type(last) is PoseStamped and last.pose.orientation.w == 1.0
            assert wait == Duration(sec=1, nanosec=100_000_000)
            path.poses.append(last)
            return path
    """)
    body = """<Join path="1500000000;map;0;map;1;2;3;0;0;0;1" last="{p}" wait="1.1"
        result="{path}"/>
        <Script code="xs := [path.header.stamp.sec, path.poses[0].pose.position.y]"/>"""
    report = btx.sim(body, blackboard={"p": {"pose": {"position": {"x": 7}}}})["blackboard"]
    assert report["xs"] == [1, 2] and report["path"]["poses"][1]["pose"]["position"]["x"] == 7.0


def test_a_message_whose_class_is_not_installed_still_has_attributes(btx):
    btx.file(
        "leaves.py",
        """
        from __future__ import annotations
        from typing import TYPE_CHECKING
        import bt_executor as bt
        if TYPE_CHECKING:
            from shop_msgs.msg import Order

        @bt.function
        def Last(orders: list[Order]) -> Order:
            orders[-1].items.append(orders[0].items[0])
            return orders[-1]
        """,
    )
    orders = [{"items": [1]}, {"items": [2]}]
    report = btx.sim('<Last orders="{all}" result="{last}"/>', blackboard={"all": orders})
    assert report["blackboard"] == {"all": orders, "last": {"items": [2, 1]}}


def test_a_type_name_in_a_value_imports_nothing_but_interfaces(btx):
    btx.file("trap.py", "print('imported')")
    btx.leaves("@bt.function\ndef X(point): return point.x")
    point = {"__type": "trap/msg/Point", "x": 1}
    report = btx.sim('<X point="{p}" result="{x}"/>', blackboard={"p": point})
    assert report["blackboard"]["x"] == 1 and report["console"] == ""


def test_changing_an_input_changes_no_key_and_no_later_call(btx):
    btx.leaves("@bt.function\ndef Pop(xs: list[int]) -> int: return xs.pop()")
    body = '<Repeat num_cycles="3"><Pop xs="{xs}" result="{x}"/></Repeat>'
    assert btx.sim(body, blackboard={"xs": [1, 2]})["blackboard"] == {"xs": [1, 2], "x": 2}


def test_a_condition_gets_the_same_object_until_its_key_changes(btx):
    btx.leaves("""
        seen = []
        @bt.condition
        def Note(xs: list[int]):
            seen.append(xs)
            return True
        @bt.function
        def Count() -> int: return len(set(map(id, seen)))
    """)
    body = """<Repeat num_cycles="4"><Sequence><Note xs="{xs}"/>
        <Script code="i += 1; xs := i == 2 ? [5] : xs"/></Sequence></Repeat><Count result="{n}"/>"""
    assert btx.sim(body, blackboard={"xs": [1], "i": 0})["blackboard"]["n"] == 2


def test_any_other_object_passes_intact_and_is_freed(btx):
    btx.leaves("""
        import weakref
        class Arm: ...
        alive = weakref.WeakSet()

        @bt.function
        def Make() -> Arm:
            alive.add(arm := Arm())
            return arm

        @bt.condition
        def IsAmongFew(arm: Arm) -> bool: return arm in alive and len(alive) <= 3
    """)
    steps = '<Make result="{a}"/><SetBlackboard output_key="b" value="{a}"/><IsAmongFew arm="{b}"/>'
    btx.sim(f'<Repeat num_cycles="20"><Sequence>{steps}</Sequence></Repeat>')


def test_writing_the_same_value_again_is_an_update(btx):
    btx.leaves("@bt.function\ndef Same() -> list[int]: return [1]")
    steps = '<Same result="{xs}"/><WasEntryUpdated entry="{xs}"/>'
    btx.sim(f'<Repeat num_cycles="3"><Sequence>{steps}</Sequence></Repeat>')


@pytest.mark.parametrize(
    ("signature", "value", "words"),
    [
        ("(x: float): ...", None, "the key `k` on the port `x` has no value"),
        ("(x: list[int]): ...", [1, 2.5], "at `[1]`, expected a whole number, not 2.5"),
        ("(x: Pose): ...", {"position": {"x": "far"}}, "at `position.x`, expected a number"),
        ("(x: Pose): ...", {"pose": {}}, "expected a Pose, not a message with pose"),
        ("(x) -> float: return 'far'", 1, "the output `result` does not fit: expected a number"),
        ("(x) -> int: return 10**30", 1, "expected a whole number from"),
        ("(x) -> list: return [None]", 1, "a list on the blackboard cannot hold None"),
        ("(x): x.append(x); return x", [], "RecursionError"),
    ],
)
def test_a_value_that_does_not_fit_is_a_fault_that_says_where(btx, signature, value, words):
    imports = "from geometry_msgs.msg import Pose\n" * ("Pose" in signature)
    btx.leaves(f"{imports}@bt.function\ndef F{signature}")
    blackboard = {} if value is None else {"k": value}
    assert words in btx.sim('<F x="{k}" result="{r}"/>', code=3, blackboard=blackboard)["text"]


def test_a_remapping_to_a_dotted_name_is_written_and_is_named_when_it_has_no_value(btx):
    btx.leaves("@bt.function\ndef Twice(x: int) -> int: return 2 * x")
    sub = '<BehaviorTree ID="Sub"><Twice x="{in}" result="{out}"/></BehaviorTree>'
    call = '<SubTree ID="Sub" in="{order.count}" out="{arm.load}"/>'
    report = btx.sim(call, subtrees=sub, blackboard={"order": {"count": 2}})
    assert report["blackboard"] == {"order": {"count": 2}, "arm.load": 4}
    fault = btx.sim(call, code=3, subtrees=sub, blackboard={"order": {}})
    assert "the key `order.count` on the port `x` has no value" in fault["text"]
