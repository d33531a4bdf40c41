"""`limited_to` on a compiled task."""

import numpy as np

import evocore
from evocore.roles import OBSERVED
from evocore.spaces import Box
from support import ONE_CORE


def reset(state, settings, rng):
    state.x = 0.0
    return (state.x,)


def step(state, action, settings, rng):
    state.x += 1.0
    return (state.x,), 1.0, False


def test_a_shortened_simulation_keeps_its_program_and_reports_its_inputs():
    task = evocore.Simulation(reset, step, action=Box.unit(1), max_steps=9)
    evolution = evocore.start("algo=cma_es", "env.numpy=true", env=task, population=2)
    whole = evolution.experiment.env
    short = whole.limited_to(3)
    outcome = short.evaluate(evolution.ask().networks, evolution.keys(0, 2, 1), ONE_CORE)
    assert outcome.fitness.tolist() == [3.0, 3.0]
    np.testing.assert_array_equal(outcome.columns[OBSERVED], [[3, 0 + 1 + 2, 0 + 1 + 4]] * 2)
    assert short.program() is whole.program()
