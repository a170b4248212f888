"""Random draws: a stream of uniform numbers, and tables that turn one into an outcome."""

from typing import Any, NamedTuple

import numpy as np

from mdpcli.jit import helper, kernel
from mdpcli.model.arrays import INDEX, Indices, Numbers
from mdpcli.model.model import Model

_FIRST_CHUNK, _LARGEST_CHUNK = 256, 65_536


class Uniforms:
    """One run's numbers, handed out in chunks. What a chunk leaves unused starts the next."""

    def __init__(self, seed: int, run: int = 0) -> None:
        sequence = np.random.SeedSequence(seed, spawn_key=(run,))
        self.generator = np.random.Generator(np.random.SFC64(sequence))
        self._chunk = np.empty(0)

    def after(self, used: int) -> Numbers:
        left = self._chunk[used:]
        size = min(max(2 * len(self._chunk), _FIRST_CHUNK), _LARGEST_CHUNK)
        if size != len(self._chunk):
            self._chunk = np.empty(size)
        self._chunk[: len(left)] = left
        self.generator.random(out=self._chunk[len(left) :])
        return self._chunk


class Lottery(NamedTuple):
    """Walker's alias tables for runs of probabilities: a draw costs the same at any length."""

    first: Indices
    keep: Numbers
    alias: Indices

    @staticmethod
    def of(first: Indices, probability: Numbers) -> "Lottery":
        lottery = Lottery(
            first.astype(INDEX), probability.astype(float), np.empty(len(probability), INDEX)
        )
        stack = np.empty(int(np.diff(first).max(initial=0)), INDEX)
        _fill.sized(2 * len(probability))(lottery, stack)
        return lottery

    @staticmethod
    def over(probability: Numbers) -> "Lottery":
        return Lottery.of(np.array([0, len(probability)]), probability)


@kernel()
def _fill(lottery: Lottery, stack: Indices) -> None:
    """Vose's method. Entries below the mean stack up from one end, and the others from the other."""
    keep, alias = lottery.keep, lottery.alias
    for run in range(len(lottery.first) - 1):
        first, last = lottery.first[run], lottery.first[run + 1]
        small, large, likeliest = 0, len(stack), first
        for entry in range(first, last):
            keep[entry] *= last - first
            likeliest = entry if keep[entry] > keep[likeliest] else likeliest
        for entry in range(first, last):
            alias[entry] = likeliest  # What rounding leaves over must go to something possible.
            if keep[entry] < 1:
                stack[small] = entry
                small += 1
            else:
                large -= 1
                stack[large] = entry
        while small and large < len(stack):
            poor, rich = stack[small - 1], stack[large]
            alias[poor] = rich
            keep[rich] -= 1 - keep[poor]
            if keep[rich] < 1:
                stack[small - 1] = rich
                large += 1
            else:
                small -= 1


@helper()
def draw(lottery: Lottery, run: int, uniforms: Numbers, at: int) -> tuple[Any, int]:
    """An entry of the run, and the next unused number. A run of one entry uses none."""
    first, last = lottery.first[run], lottery.first[run + 1]
    if last - first == 1:
        return first + 0, at
    scaled = uniforms[at] * (last - first)
    entry, other = first + int(scaled), lottery.alias[first + int(scaled)] + 0
    return entry if scaled - int(scaled) < lottery.keep[entry] else other, at + 1


class World(NamedTuple):
    """What produces samples. A learner's update never sees it."""

    starts: Lottery
    outcomes: Lottery
    next_state: Indices
    reward: Numbers

    @staticmethod
    def of(model: Model, start: Numbers | None = None) -> "World":
        outcomes = Lottery.of(model.first_outcome, model.probability)
        starts = Lottery.over(model.start if start is None else start)
        return World(starts, outcomes, model.next_state, model.reward)
