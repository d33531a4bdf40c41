"""Picks a finished run's champion."""

from typing import Any

import numpy as np

from evocore.loop import RECORDS, Evolution, Stream
from evocore.networks.phenotypes import Phenotypes
from evocore.networks.policy import Policy
from evocore.parallel.workers import Workers
from evocore.population import Array, Floats, stack


def pick_champion(evolution: Evolution, workers: Workers) -> tuple[Policy, dict[str, Any]]:
    """The champion, and what `summary.json` says about it. It changes no state.

    On a noisy task the best evaluation is mostly the luckiest. So the finalists all play the same
    fresh episodes, and the winner is scored on further ones. They also play if one of them has no
    fitness that still holds.
    """
    parts, done = evolution.experiment, evolution.progress
    if not parts.task.comparable:
        return _play_off(evolution, workers)
    incumbents = parts.variation.incumbents()
    episodes = _episodes(evolution) if parts.task.noisy else 1
    keys = evolution.keys(Stream.SCORE_CHAMPION, 1, episodes)
    if parts.task.noisy or done.outdated or done.approximate or incumbents is not None:
        genomes = _finalists(evolution, incumbents)
        networks = parts.genome.express(genomes)
        shared = evolution.keys(Stream.PICK_CHAMPION, 1, episodes).repeat(len(genomes), 0)
        outcome = parts.env.evaluate(networks, shared, workers)
        working = np.isfinite(outcome.fitness) & networks.check()
        solved = working & outcome.solved & (not parts.task.noisy)
        if parts.task.confirm_episodes and not parts.task.noisy:
            solved = working & _confirmed(evolution, networks, workers)
        best = int(np.lexsort((-np.where(working, outcome.fitness, -np.inf), ~solved))[0])
        fitness = outcome.fitness[best]
        if parts.task.noisy:
            fitness = parts.env.evaluate(networks.take([best]), keys, workers).fitness[0]
        policy = evolution.policy(genomes[best : best + 1], float(fitness))
    else:
        policy = evolution.champion()
    figures = {
        "champion_fitness": policy.info["fitness"],
        "champion_episodes": episodes if parts.task.noisy else 0,
    }
    return policy, figures | parts.env.review(policy.network, keys, workers)


def _episodes(evolution: Evolution) -> int:
    """For each finalist: so many that they add about 5% to a slow task, from 4 to 100."""
    parts, done = evolution.experiment, evolution.progress
    count = done.evaluations * parts.settings.episodes // 200
    if done.shortened and parts.task.max_steps:  # its evaluations cost far less than these will
        count = done.env_steps // parts.task.max_steps // 100
    return min(max(count, 4), 100)


def _confirmed(evolution: Evolution, networks: Phenotypes, workers: Workers) -> Array:
    """Those that pass the task's further test, if the run has found any that does."""
    parts = evolution.experiment
    if evolution.progress.solved_at is None:
        return np.zeros(len(networks), bool)
    keys = evolution.keys(Stream.CONFIRM, 1, parts.task.confirm_episodes)
    each = (networks.take([row]) for row in range(len(networks)))
    return np.array([parts.env.confirm(network, keys, workers) for network in each])


def _play_off(evolution: Evolution, workers: Workers) -> tuple[Policy, dict[str, Any]]:
    """For a fitness that depends on the rivals: the best mean over rounds of one field.

    The field is as large as the population, since a game may count on that, and its order changes
    with each round. The winner's fitness is from further rounds, so that it is no lucky one.
    """
    parts, genomes = evolution.experiment, _field(evolution)
    networks = parts.genome.express(genomes)
    played = evolution.progress.generation * parts.settings.episodes
    rounds = min(max(played // 20, 4), 100) if parts.task.noisy else 1  # 5% of the run, twice

    def mean_fitness(stream: Stream) -> Floats:
        total = np.zeros(len(networks))
        for key in evolution.keys(stream, rounds, 1):
            order = np.random.default_rng(key).permutation(len(networks))
            keys = key[None].repeat(len(networks), 0)
            fitness = parts.env.evaluate(networks.take(order), keys, workers).fitness
            total[order] += np.where(np.isfinite(fitness), fitness, np.nan) / rounds
        return total

    fitness = mean_fitness(Stream.PICK_CHAMPION)
    best = int(np.where(np.isfinite(fitness) & networks.check(), fitness, -np.inf).argmax())
    if parts.task.noisy:
        fitness = mean_fitness(Stream.SCORE_CHAMPION)
    policy = evolution.policy(genomes[best : best + 1], float(fitness[best]))
    figures = {
        "champion_fitness": policy.info["fitness"],
        "champion_episodes": rounds if parts.task.noisy else 0,
    }
    keys = evolution.keys(Stream.SCORE_CHAMPION, 1, rounds)
    return policy, figures | parts.env.review(policy.network, keys, workers)


def _field(evolution: Evolution) -> Array:
    """The latest best, the method's guesses, earlier champions and then the fittest survivors."""
    parts, survivors, records = evolution.experiment, evolution.population, evolution.records
    genomes = records.genomes[:1]
    if (incumbents := parts.variation.incumbents()) is not None:
        genomes = stack(genomes, incumbents)
    if (earlier := parts.env.earlier_champions()) is not None:
        count = min(len(earlier) - 1, parts.population // 2)  # the last of them is there already
        spread = np.linspace(len(earlier) - 2, 0, count).astype(np.int64)
        genomes = stack(genomes, earlier.take(spread, 0))
    fittest = np.argsort(-survivors.fitness, kind="stable")
    others = survivors.take(fittest[~np.isin(survivors.ids[fittest], records.ids)])
    genomes = stack(genomes, records.join(others).genomes[1:])
    return genomes.take(np.arange(parts.population) % len(genomes), 0)


def _finalists(evolution: Evolution, incumbents: Array | None) -> Array:
    """The genomes of the records, of the fittest survivors, and of the method's own guesses."""
    parts, survivors, records = evolution.experiment, evolution.population, evolution.records
    are_unproven = evolution.progress.shortened and parts.task.noisy
    if incumbents is not None and are_unproven and parts.archive.score_is_fitness:
        # A sample is the mean plus noise. If it won here, in few episodes, that would be luck.
        firsts = np.unique(incumbents, axis=0, return_index=True)[1]
        return incumbents.take(np.sort(firsts), 0)
    fittest = np.argsort(-survivors.fitness, kind="stable")[:RECORDS]
    others = survivors.take(fittest[~np.isin(survivors.ids[fittest], records.ids)])
    genomes = records.join(others).genomes
    return genomes if incumbents is None else stack(genomes, incumbents)
