"""Small random problems with a sensor, as plain dictionaries of fractions."""

import json
from dataclasses import dataclass
from fractions import Fraction

from tests.oracle import load_text, problem_text


@dataclass
class Hidden:
    table: dict
    start: dict
    sensor: dict  # action, or "" for none -> state -> {observation: probability}

    @property
    def states(self):
        return list(self.table)

    def outcomes(self, state, action):
        return self.table[state][action] if self.table[state] else [(state, 1, 0)]

    def moves(self, state, action):
        found = {}
        for following, chance, _ in self.outcomes(state, action):
            found[following] = found.get(following, 0) + chance
        return found

    def sees(self, state, action):
        return self.sensor.get(action, self.sensor[""])[state] if self.sensor else {"": 1}

    def model(self, discount=1, **more):
        if self.sensor:
            after = {action: table for action, table in self.sensor.items() if action}
            more |= {"observations": ["o", "p"], "sensor": self.sensor[""], "sensor_after": after}
        more = json.loads(
            json.dumps({"start": self.start, "actions": ["x", "y"], **more}, default=str)
        )
        return load_text(problem_text(self.table, discount, **more))


def random_hidden_model(rng, sensorless=False, random_rewards=True):
    states = [f"s{n}" for n in range(rng.randint(2, 4))]

    def chances(count):
        weights = [rng.randint(1, 4) for _ in range(count)]
        return [Fraction(weight, sum(weights)) for weight in weights]

    def spread(names):
        chosen = rng.sample(list(names), rng.randint(1, len(names)))
        return dict(zip(chosen, chances(len(chosen)), strict=True))

    def outcomes():
        count = rng.choice([1, 1, 2])
        targets = rng.choices(states, k=count) if random_rewards else rng.sample(states, count)
        return [
            (target, p, rng.randint(-2, 2))
            for target, p in zip(targets, chances(count), strict=True)
        ]

    table = {state: {action: outcomes() for action in "xy"} for state in states}
    if rng.random() < 0.3:
        table[states[-1]] = {}
    sensor = {action: {state: spread("op") for state in states} for action in ("", "y")}
    return Hidden(table, spread(states), {} if sensorless else sensor)
