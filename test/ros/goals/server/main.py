"""A mock action server that a test gives plans to. `../server.rs` is the other end."""

import json
import os
import random
from typing import Any

import rclpy
from fixture import Fixture, emit
from jobs import Plan, Shop
from ros_json import load_type, to_json
from stock import Stock
from unruly import Unruly


class Server(Fixture):
    def __init__(self) -> None:
        super().__init__("server")
        self.shop = Shop(self, self.note)
        self.servers: list[Stock | Unruly] = []
        self.plans: dict[int, Plan] = {}
        self.pool: list[dict[str, Any]] = [{}]
        self.dice = random.Random(0)
        self.journal: int | None = None
        self.counts: dict[str, int] = {}

    def offer(self, name: str, type_name: str, unruly: bool) -> None:
        kind = Unruly if unruly else Stock
        self.servers.append(kind(self, self.shop, name, load_type(type_name), self.plan_for))

    def plan(self, order: int, plan: dict[str, Any]) -> None:
        """Sets the plan for goals with this `order`. Other types than Fibonacci have order 0."""
        self.plans[order] = Plan(**plan)

    def draw_from(self, pool: list[dict[str, Any]], seed: int) -> None:
        """Gives other goals one of these plans at random. `[LOW, HIGH]` is a random time."""
        self.pool, self.dice = pool, random.Random(seed)

    def write_to(self, path: str) -> None:
        """Gets ready for very many goals: events go to a file, and results expire soon."""
        self.shop.result_timeout = 2
        self.journal = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def open(self, gate: str) -> None:
        self.shop.open(gate)

    def active(self) -> list[int]:
        return sorted(job.order for job in self.shop.active)

    def count(self, event: str) -> int:
        return self.counts.get(event, 0)

    def plan_for(self, goal: Any) -> Plan:
        order = getattr(goal, "order", 0)
        self.note(event="received", order=order, goal=to_json(goal))
        if order in self.plans:
            return self.plans[order]
        drawn: dict[str, Any] = {
            key: self.dice.uniform(*value) if isinstance(value, list) else value
            for key, value in self.dice.choice(self.pool).items()
        }
        return Plan(**drawn)

    def note(self, **event: Any) -> None:
        self.counts[event["event"]] = self.count(event["event"]) + 1
        if self.journal is None:
            emit(**event)
        else:
            os.write(self.journal, (json.dumps(event) + "\n").encode())


if __name__ == "__main__":
    rclpy.init()
    Server().serve()
