"""The methods for large models, against policy iteration in extended precision."""

import os

import numpy as np
import pytest
from pytest import approx

import mdpcli
from benchmarks import families, peers
from benchmarks.assorted import SHAPES, assorted
from benchmarks.common import loaded
from benchmarks.other_families import OTHERS

ROUNDS = int(os.environ.get("MDP_TEST_SEEDS", 60)) // 12
SIZES = {
    "grid": 40,
    "shortest_path": 40,
    "tandem": 30,
    "inventory": 150,
    "dense": 150,
    "scheduling": 10,
    "savings": 50,
    "patrol": 30,
}


def check(family):
    model = loaded(family)
    solution = mdpcli.solve(model, tol=1e-6)
    truth, doubt = peers.reference(family, [np.array(solution.values)])
    assert doubt < 1e-8
    assert np.abs(solution.values - truth).max() <= solution.error_bound + doubt
    assert solution.error_bound <= 1e-6
    assert mdpcli.evaluate(model, solution).values == approx(truth, abs=2e-6)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("make", [*families.STANDARD, *OTHERS], ids=lambda make: make.__name__)
def test_each_family(make, shuffled):
    family = make(SIZES.get(make.__name__, 2000), seed=5)
    check(families.renumbered(family) if shuffled else family)


@pytest.mark.parametrize("shape", SHAPES)
def test_assorted_models(shape):
    for seed in range(SHAPES.index(shape), ROUNDS * len(SHAPES), len(SHAPES)):
        check(assorted(1000, seed))


def test_a_model_that_is_renumbered_on_the_way_comes_back_in_its_own_order():
    check(families.renumbered(families.tandem(105)))


@pytest.mark.parametrize(("make", "size"), [(families.garnet, 20_000), (families.forest, 200_000)])
def test_the_answer_does_not_depend_on_the_cores(make, size, monkeypatch):
    model = loaded(make(size))
    answers = []
    for cores in (1, 3):
        monkeypatch.setattr(mdpcli.jit, "cores", lambda cores=cores: cores)
        answers.append(mdpcli.solve(model).render("json"))
    assert answers[0] == answers[1]
