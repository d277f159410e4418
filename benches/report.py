"""Runs each benchmark beside its reference, and prints the tables of docs/performance.md.

report.py BTX HEAP PEER_PYTHON ROS_BENCH [SECTION...]
"""

import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import proofs

import trees

ROUNDS = 5
BATCHES = 10
BATCH_NS = 5_000_000
PEER = str(Path(__file__).with_name("peer.py"))
WITH_OVERLAY = Path(__file__).parents[1] / "scripts/sandbox/with-overlay"
Figures = dict[str, float]
Rows = list[list[str]]


def output(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def best(rounds: list[Figures]) -> Figures:
    return {key: min(one[key] for one in rounds) for key in rounds[0] if rounds[0][key] is not None}


def instructions_per_tick(command: list[object], nodes: float) -> float:
    """The difference between two runs leaves out start-up and loading."""
    ticks = 12 * max(1, int(4000 / nodes))

    def total(count: int) -> int:
        valgrind = ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", "--log-fd=1"]
        found = re.search(r"Collected : (\d+)", output(*valgrind, *command, count))
        return int(found[1]) if found else 0

    return (total(2 * ticks) - total(ticks)) / ticks if shutil.which("valgrind") else math.nan


@dataclass
class Programs:
    btx: str
    heap: str
    peer_python: str
    folder: Path

    def save(self, name: str, xml: str) -> Path:
        tree = self.folder / f"{name}.xml"
        tree.write_text(xml)
        return tree

    def time(self, tree: Path) -> Figures:
        """The best of some batches, as the peer's figure is."""

        def batch(ticks: int) -> Figures:
            command = [self.btx, "bench", tree, "--ticks", ticks, "--format", "json"]
            figures: Figures = json.loads(output(*command))
            return figures

        ticks = 12 * max(1, int(BATCH_NS / 12 / batch(120)["ns_per_tick"]))
        return best([batch(ticks) for _ in range(BATCHES)])

    def ours(self, tree: Path, rounds: list[Figures]) -> Figures:
        heap: Figures = json.loads(output(self.heap, tree))
        figures = best(rounds) | heap
        command: list[object] = [self.btx, "bench", tree, "--ticks"]
        return figures | {"instructions": instructions_per_tick(command, figures["nodes"])}

    def both(self, tree: Path) -> tuple[Figures, Figures]:
        """The two take turns, so that a busy moment harms both alike."""
        turns = [
            (self.time(tree), json.loads(output(self.peer_python, PEER, tree)))
            for _ in range(ROUNDS)
        ]
        ours, peer = self.ours(tree, [t[0] for t in turns]), best([t[1] for t in turns])
        peer["instructions"] = instructions_per_tick([self.peer_python, PEER, tree], ours["nodes"])
        return ours, peer


def table(heading: list[str], rows: Rows) -> None:
    lines = [heading, ["---"] * len(heading), *rows]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)


def verdict(is_met: bool | None) -> str:
    return {True: "met", False: "MISSED", None: ""}[is_met]


def against_peer(programs: Programs) -> Rows:
    compared = trees.compared().items()
    results = {name: programs.both(programs.save(name, xml)) for name, xml in compared}

    def pair(name: str, key: str, unit: float = 1) -> str:
        ours, peer = (side[key] / unit for side in results[name])
        return f"{ours:,.0f} / {peer:,.0f} ({peer / ours:.1f}x)"

    rows = [
        [
            name,
            pair(name, "ns_per_tick"),
            pair(name, "instructions"),
            pair(name, "load_ns", 1000),
            pair(name, "bytes", ours["nodes"]),
        ]
        for name, (ours, _) in results.items()
    ]
    print("Ours / BehaviorTree.CPP's (how many times less):\n")
    table(["Tree", "Tick, ns", "Instructions per tick", "Load, µs", "Bytes per node"], rows)
    print("About half of the peer's time for a plain node goes to reading clocks.\n")

    def gains(key: str) -> list[float]:
        return [peer[key] / ours[key] for ours, peer in results.values()]

    def row(what: str, gain: float, target: float) -> list[str]:
        return [what, "", "the peer", f"{gain:.1f}x less", f"{target}x", verdict(gain >= target)]

    mean = math.prod(gains("ns_per_tick")) ** (1 / len(results))
    allocations = max(ours["allocations_per_tick"] for ours, _ in results.values())
    return [
        row("Tick time, worst tree", min(gains("ns_per_tick")), 10),
        row("Tick time, geometric mean", mean, 25),
        ["Allocations in a steady tick", f"{allocations:g}", "", "", "0", verdict(not allocations)],
        row("Load time, worst tree", min(gains("load_ns")), 2),
        row("Memory per node, worst tree", min(gains("bytes")), 4),
    ]


def against_itself(programs: Programs, kind: str) -> list[str]:
    grown = [programs.save(f"{kind}_{count}", trees.grown(kind, count)) for count in (300, 3000)]
    turns = [[programs.time(tree) for tree in grown] for _ in range(ROUNDS)]
    small, large = (
        programs.ours(tree, [turn[index] for turn in turns]) for index, tree in enumerate(grown)
    )
    keys = ("ns_per_tick", "instructions", "load_ns", "bytes")
    factors = [large[key] / small[key] for key in keys]
    return [
        f"10 times the {kind}: tick, its instructions, load, memory",
        f"{large['nodes']:,} nodes",
        f"{small['nodes']:,} nodes",
        ", ".join(f"{factor:.1f}x" for factor in factors),
        "at most 12x",
        verdict(max(factors) <= 12),
    ]


def growth(programs: Programs) -> Rows:
    return [against_itself(programs, kind) for kind in ("nodes", "subtrees")]


def over_a_list(programs: Programs, job: str) -> list[str]:
    def milliseconds(count: int) -> float:
        xml, ticks = trees.over_a_list(job, count)
        tree = programs.save("list", xml)
        ticks *= 1_000_000 // count
        figures = json.loads(output(programs.btx, "bench", tree, "--ticks", ticks, "--format=json"))
        return float(figures["ns_per_tick"] * ticks * count / 1e12)

    turns = [(milliseconds(10_000), milliseconds(100_000)) for _ in range(ROUNDS)]
    small, large = map(min, zip(*turns, strict=True))
    return [
        f"{job} over 10 times the items",
        f"100,000: {large:.2f} ms",
        f"10,000: {small:.2f} ms",
        f"{large / small:.1f}x",
        "at most 15x",
        verdict(large <= 15 * small),
    ]


def lists(programs: Programs) -> Rows:
    return [over_a_list(programs, job) for job in trees.LIST_JOBS]


def verify(programs: Programs) -> Rows:
    rows = []
    for proof in proofs.all_proofs(programs.folder):
        result = proof.run(programs.btx)
        target, is_met = f"decided in {proof.seconds} s and 1 GB", proof.is_met_by(result)
        name = f"Proof of {proof.name}"
        rows.append([name, str(result), "", result.rates(), target, verdict(is_met)])
    return rows


# The sections that need no ROS. Any other name is one of benches/ros/main.rs.
SECTIONS: dict[str, Callable[[Programs], Rows]] = {
    "tick": against_peer,
    "growth": growth,
    "lists": lists,
    "verify": verify,
}


def on_ros(bench: str, sections: list[str]) -> Rows:
    try:
        lines = output(WITH_OVERLAY, bench, *sections).splitlines()
    except subprocess.CalledProcessError as failure:
        print(failure.stdout, end="")
        sys.exit(f"The sections on ROS failed. Those without it are {', '.join(SECTIONS)}.")
    rows = [json.loads(line) for line in lines if line.startswith("{")]
    columns = ("what", "ours", "reference", "ratio", "target")
    return [[*(row[column] for column in columns), verdict(row["met"])] for row in rows]


def main(btx: str, heap: str, peer_python: str, ros_bench: str, *wanted: str) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        programs = Programs(btx, heap, peer_python, Path(folder))
        for name, section in SECTIONS.items():
            if name in wanted or not wanted:
                rows += section(programs)
    others = [name for name in wanted if name not in SECTIONS]
    if others or not wanted:
        rows += on_ros(ros_bench, others)
    table(["What", "Ours", "Reference", "Ratio", "Target", ""], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
