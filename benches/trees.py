"""Makes the trees that are timed. Each has only built-in nodes, and can be ticked for ever."""

from xml.sax.saxutils import quoteattr

SUCCESS, FAILURE = "<AlwaysSuccess/>", "<AlwaysFailure/>"
CONTROLS = ("Sequence", "Fallback", "ReactiveSequence", "ReactiveFallback", "Parallel")


def element(tag: str, *children: str, **attributes: object) -> str:
    head = tag + "".join(f" {name}={quoteattr(str(text))}" for name, text in attributes.items())
    return "\n".join([f"<{head}>", *children, f"</{tag}>"]) if children else f"<{head}/>"


def document(main: str, **others: str) -> str:
    bodies = {"Main": main, **others}
    trees = [element("BehaviorTree", body, ID=name) for name, body in bodies.items()]
    return element("root", *trees, BTCPP_format=4, main_tree_to_execute="Main") + "\n"


def script(code: str) -> str:
    return element("Script", code=code)


def condition(code: str) -> str:
    return element("ScriptCondition", code=code)


def once(*statements: str) -> str:
    return element("RunOnce", script("; ".join(statements)))


def mixed(size: int, succeeds: bool = True, seed: int = 0) -> str:
    """A balanced tree of exactly `size` nodes, all of which are ticked every time."""
    if size == 1:
        return SUCCESS if succeeds else FAILURE
    # A generator of its own, so that the trees do not change with Python's.
    seed = (seed * 1103515245 + 12345) % 2**31
    roll = seed >> 16
    if size == 2 or roll % 5 == 0:
        if roll % 2:
            return element("Inverter", mixed(size - 1, not succeeds, seed))
        force = "ForceSuccess" if succeeds else "ForceFailure"
        return element(force, mixed(size - 1, roll % 3 == 0, seed))
    count = min(4, size - 1)
    control = CONTROLS[roll // 5 % 5]
    results = ["Fallback" not in control] * (count - 1) + [succeeds]
    children = [mixed((size - 1 + i) // count, results[i], seed + i) for i in range(count)]
    return element(control, *children)


def deep(depth: int) -> str:
    tags = [("Inverter", "ForceSuccess", "Inverter", "ForceFailure")[i % 4] for i in range(depth)]
    opening = "".join(f"<{tag}>" for tag in tags)
    return opening + SUCCESS + "".join(f"</{tag}>" for tag in reversed(tags))


def scripts() -> str:
    steps = [once(*(f"v{i} := {i}.5" for i in range(10)))]
    for i in range(100):
        a, b, c = (f"v{(i + offset) % 10}" for offset in (0, 3, 7))
        steps.append(script(f"{a} = ({b} * 3 + {c}) / 8 + {i % 7 + 1}"))
        steps.append(condition(f"{a} > 0 && {a} + {b} < 1000"))
    return document(element("Sequence", *steps))


def subtrees() -> str:
    start = once("gain := 0.5", *(f"v{i} := 1.0" for i in range(10)))
    keys = [f"{{v{i % 10}}}" for i in range(101)]
    calls = [
        element("SubTree", ID="Step", src=keys[i], dst=keys[i + 1], gain="{gain}")
        for i in range(100)
    ]
    step = element("Sequence", condition("src > 0"), script("dst = src * gain + 1"))
    return document(element("Sequence", start, *calls), Step=step)


def robot() -> str:
    """A patrol of 30 nodes with guards, a retry and a recovery. It is RUNNING on most ticks."""
    step = element("Sequence", condition("dist > 0"), script("dist -= 1; battery -= 1"))
    drive = element("Fallback", element("KeepRunningUntilFailure", step), condition("dist == 0"))
    plan = element(
        "Sequence", script("tries += 1"), condition("tries > 1"), script("dist = 8; tries = 0")
    )
    cases = [script("picked += 1; mode = 'place'"), script("mode = 'pick'"), FAILURE]
    work = element("Switch2", *cases, variable="{mode}", case_1="pick", case_2="place")
    retry = element("RetryUntilSuccessful", plan, num_attempts=3)
    mission = element("SequenceWithMemory", retry, drive, work)
    recharge = element("Sequence", SUCCESS, SUCCESS, script("battery = 100"))
    start = "battery := 100; dist := 0; tries := 0; picked := 0; estop := false; mode := 'pick'"
    return document(
        element(
            "ReactiveSequence",
            once(start),
            element("Inverter", condition("estop")),
            element("ReactiveFallback", condition("battery > 20"), recharge),
            element("Fallback", mission, element("ForceFailure", script("dist = 0"))),
        )
    )


def compared() -> dict[str, str]:
    """The trees that both we and BehaviorTree.CPP run, by name."""
    return {
        "deep_200": document(deep(200)),
        "mixed_1000": document(mixed(1000)),
        "mixed_10000": document(mixed(10000)),
        "robot_30": robot(),
        "script_200": scripts(),
        "subtree_100": subtrees(),
        "wide_1000": document(element("ReactiveSequence", *[SUCCESS] * 1000)),
    }


def grown(kind: str, count: int) -> str:
    """`count` copies of one step: written out as `nodes`, or called as `subtrees`."""
    step = element("Sequence", condition("a > 0"), script("a = a * 0.5 + 1"))
    item = {"nodes": step, "subtrees": element("SubTree", ID="Step", a="{a}")}[kind]
    return document(element("Sequence", script("a := 1.5"), *[item] * count), Step=step)


LIST_JOBS = {
    "`ForEach`": "",
    "`append` in a `ForEach`": "ys = append(ys, x)",
    "`filter`": "ys = filter(xs, x, x > 7)",
    "`sort_by`": "ys = sort_by(xs, x, sin(x))",
}


def over_a_list(job: str, count: int) -> tuple[str, int]:
    """A tree that makes a list of `count` items and goes through it, and its ticks for that."""
    start, code = script(f"xs := range({count}); ys := []; sum := 0.0"), LIST_JOBS[job]
    if "ForEach" not in job:
        return document(element("Sequence", start, script(code))), 1
    loop = element("ForEach", script(code or "sum += x"), items="{xs}", item="{x}")
    return document(element("Sequence", start, loop)), count // 1000
