"""The trees and rules whose proofs the benchmark times. `proofs.py BTX` runs them alone."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).parents[1]
NAV2_TREES = Path(os.environ.get("BT_TEST_DATA", PROJECT / "../shared")) / "nav2/jazzy"
MOTIONS = ("FollowPath", "Spin", "BackUp", "DriveOnHeading")


@dataclass
class Result:
    answer: str
    states: int
    ticks: int
    seconds: float
    """Of the processor, for the whole command."""
    megabytes: float
    """Resident, at the peak."""

    def __str__(self) -> str:
        effort = f"{self.states:,} states, {self.ticks:,} ticks"
        return f"{self.answer}: {effort}, {self.seconds:.2f} s of CPU, {self.megabytes:.0f} MB"

    def rates(self) -> str:
        states, ticks = self.states / self.seconds, self.ticks / self.seconds
        return f"{states:,.0f} states/s, {ticks:,.0f} ticks/s"


@dataclass
class Proof:
    name: str
    tree: Path
    rules: Path
    seconds: float

    def is_met_by(self, result: Result) -> bool:
        is_decided = result.answer in ("proved", "broken")
        return is_decided and result.seconds <= self.seconds and result.megabytes <= 1000

    def run(self, btx: str) -> Result:
        command = [btx, "verify", str(self.tree), "--rules", str(self.rules), "--format", "json"]
        # An interrupted search still reports how far it got.
        command = ["timeout", "--signal=INT", str(2 * self.seconds), *command]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            assert child.stdout
            report = json.load(child.stdout)
            used = os.wait4(child.pid, 0)[2]
        answer, states, ticks = report["answer"], report["states"], report["ticks"]
        return Result(answer, states, ticks, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def pose(x: float) -> dict[str, Any]:
    return {"header": {"frame_id": "map"}, "pose": {"position": {"x": x}}}


def nav2_rules(xml: str) -> dict[str, Any]:
    """No two motions run at once, or in a tree with one, it starts only after a plan."""
    tags = set(re.findall(r"<(\w+)", xml))
    motions = [f"running('{tag}')" for tag in MOTIONS if tag in tags]
    never = [" + ".join(motions) + " > 1"] if len(motions) > 1 else []
    paths = [{"poses": [pose(x) for x in xs]} for xs in ([0, 1], [0, 9, 1])]
    # Only that node tells one path from another.
    paths = paths if "PathLongerOnApproach" in tags else paths[:1]
    leaves: dict[str, Any] = {}
    for planner in tags & {"ComputePathToPose", "ComputePathThroughPoses"}:
        never = never or [f"started('FollowPath') && !succeeded('{planner}')"]
        leaves[planner] = {"outputs": {"path": paths}}
    goals = {"goal": [pose(1), pose(2)], "goals": [[pose(1)], [pose(2)]]}
    return {
        "node_sets": ["nav2"],
        "any_time": {key: values for key, values in goals.items() if f"{{{key}}}" in xml},
        "leaves": leaves,
        "never": never,
    }


def mission(stops: int) -> str:
    """Ten nodes for each stop, under an e-stop."""

    def action(name: str) -> str:
        kind = 'type="test_msgs/action/Fibonacci" _uses="motion"'
        return f'<RosAction name="{name}" action_name="{name}" {kind}/>'

    drive = f'<Timeout msec="60000">{action("drive")}</Timeout>'
    pick = f"<Fallback>{action('arm')}{action('shake')}</Fallback>"
    stop = f"""<ForceSuccess><Sequence>
      <RetryUntilSuccessful num_attempts="2">{drive}</RetryUntilSuccessful>
      <Sleep msec="500"/>{pick}<AlwaysSuccess/></Sequence></ForceSuccess>"""
    body = f'<ScriptCondition code="!estop"/><Sequence>{stop * stops}</Sequence>'
    tree = f"<BehaviorTree><ReactiveSequence>{body}</ReactiveSequence></BehaviorTree>"
    return f'<root BTCPP_format="4">{tree}</root>'


def all_proofs(folder: Path) -> Iterator[Proof]:
    def saved(name: str, rules: dict[str, Any]) -> Path:
        path = folder / f"{name}.rules.yaml"
        path.write_text(json.dumps(rules))
        return path

    trees = [it for it in sorted(NAV2_TREES.rglob("*.xml")) if "<BehaviorTree" in it.read_text()]
    if not trees:
        print(f"Skipping the proofs of Nav2's trees, which are in {NAV2_TREES}.", file=sys.stderr)
    for tree in trees:
        yield Proof(tree.stem, tree, saved(tree.stem, nav2_rules(tree.read_text())), 10)
    for rules in sorted((PROJECT / "examples/warehouse").rglob("*.rules.yaml")):
        tree = rules.with_name(rules.name.split(".")[0] + ".xml")
        yield Proof(f"warehouse: {rules.name}", tree, rules, 10)
    tree = folder / "mission.xml"
    tree.write_text(mission(100))
    never = ["running('drive') && estop", "active('drive') && active('arm')"]
    rules = saved("mission", {"any_time": {"estop": [False, True]}, "never": never})
    yield Proof("a mission of 1,003 nodes", tree, rules, 60)


def main(btx: str) -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        for proof in all_proofs(Path(folder)):
            result = proof.run(btx)
            print(f"{proof.name}: {result}, {result.rates()}", flush=True)
            missed += not proof.is_met_by(result)
    return min(missed, 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
