"""`de_ran` on the hard maze, beside evosax's DE on the same maze in JAX."""

import jax
import jax.numpy as jnp
import numpy as np
from evosax.algorithms import DifferentialEvolution
from timing import cpu_seconds, run_rate

import evocore

GENERATIONS = 300  # for the peer, whose cost per generation is constant


def jax_maze(world):
    """The final distance over the diagonal, as a function of the 28 weights."""
    start, along = jnp.array(world.walls[:, :2]), jnp.array(world.walls[:, 2:] - world.walls[:, :2])
    goal, rays = jnp.array(world.goal), jnp.radians(jnp.array([-90.0, -45, 0, 45, 90, 180]))

    def sense(position, heading):
        dx, dy = jnp.cos(heading + rays)[:, None], jnp.sin(heading + rays)[:, None]
        px, py = (start - position).T
        cross = dx * along[:, 1] - dy * along[:, 0]
        reach, share = (px * along[:, 1] - py * along[:, 0]) / cross, (px * dy - py * dx) / cross
        ranges = jnp.where((reach >= 0) & (share >= 0) & (share <= 1), reach, 100.0).min(1)
        bearing = jnp.arctan2(*(goal - position)[::-1]) - heading
        quadrant = jnp.floor((bearing + jnp.pi / 4) / (jnp.pi / 2)) % 4
        return jnp.concatenate((jnp.minimum(ranges, 100.0) / 100, quadrant == jnp.arange(4)))

    def distance(weights):
        into, out, back = (part.reshape(2, -1) for part in jnp.split(weights, [20, 24]))

        def step(state, _):
            position, heading, motion, hidden = state
            hidden = jnp.tanh(into @ sense(position, heading) + back @ hidden)
            motion = jnp.clip(motion + jnp.tanh(out @ hidden) / 2, -3, 3)
            ahead = position + motion[1] * jnp.array([jnp.cos(heading), jnp.sin(heading)])
            share = jnp.clip(((ahead - start) * along).sum(1) / (along**2).sum(1), 0, 1)
            blocked = ((ahead - start - share[:, None] * along) ** 2).sum(1).min() < 64
            return (
                jnp.where(blocked, position, ahead),
                heading + jnp.radians(motion[0]),
                motion,
                hidden,
            ), None

        first = jnp.array(world.start), jnp.radians(world.heading), jnp.zeros(2), jnp.zeros(2)
        return jnp.linalg.norm(jax.lax.scan(step, first, length=400)[0][0] - goal) / world.diagonal

    return jax.vmap(distance)


def hard_maze():
    """Evaluations per CPU second, ours and theirs. Compilation is left out of both."""
    evolution = evocore.start("algo=de", "env=maze_hard")
    distances = jax_maze(evolution.experiment.env.world)
    fitness = evolution.evaluate(evolution.ask().networks, evocore.Workers(1)).fitness
    agents = jnp.array(evolution.candidates.genomes)
    assert np.median(np.abs(distances(agents) + fitness)) < 1e-3  # it is the same task

    de = DifferentialEvolution(28, agents[0])
    f = dict.fromkeys(
        ["differential_weight", "differential_weight_min", "differential_weight_max"], 0.5
    )
    params = de.default_params.replace(elitism=False, crossover_rate=0.9, **f)

    def generation(state, key):
        ask_key, tell_key = jax.random.split(key)
        trials, state = de.ask(ask_key, state, params)
        return de.tell(tell_key, trials, distances(trials), state, params)[0], None

    @jax.jit
    def search(key):
        state = de.init(key, agents, distances(agents), params)
        return jax.lax.scan(generation, state, jax.random.split(key, GENERATIONS))[0].best_fitness

    seconds, _ = cpu_seconds(lambda: search(jax.random.key(0)).block_until_ready(), repeats=3)
    return run_rate("evaluations", "algo=de_ran", "env=maze_hard"), 28 * GENERATIONS / seconds
