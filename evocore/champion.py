"""Picks a finished run's champion."""

from typing import Any

import numpy as np

from evocore.loop import RECORDS, Evolution, Stream
from evocore.policy import Policy
from evocore.workers import Workers


def crown(evolution: Evolution, workers: Workers) -> tuple[Policy, dict[str, Any]]:
    """The champion, and what `summary.json` says about it. It changes no state.

    On a noisy task the best evaluation is mostly the luckiest. So the records and the fittest
    survivors all play the same fresh episodes, and the winner is scored on further ones.
    """
    parts, records = evolution.experiment, evolution.records
    if parts.task.noisy:
        # One for every 200 episodes of the run, so that this adds about 5% to a slow task.
        played = evolution.progress.evaluations * parts.settings.episodes
        episodes = min(max(played // 200, 4), 100)
        survivors = evolution.population
        fittest = np.argsort(-survivors.fitness, kind="stable")[:RECORDS]
        finalists = records.join(
            survivors.take(fittest[~np.isin(survivors.ids[fittest], records.ids)])
        )
        networks = parts.genome.express(finalists.genomes)
        keys = evolution.keys(Stream.PICK_CHAMPION, 1, episodes).repeat(len(finalists), 0)
        fitness = parts.env.evaluate(networks, keys, workers).fitness
        best = int(np.where(np.isfinite(fitness), fitness, -np.inf).argmax())
        keys = evolution.keys(Stream.SCORE_CHAMPION, 1, episodes)
        score = parts.env.evaluate(networks.take([best]), keys, workers).fitness[0]
        policy = evolution.policy(finalists.genomes[best : best + 1], float(score))
    else:
        episodes, policy = 0, evolution.champion()
        keys = evolution.keys(Stream.SCORE_CHAMPION, 1, 1)
    figures = {"champion_fitness": policy.info["fitness"], "champion_episodes": episodes}
    return policy, figures | parts.env.review(policy.network, keys, workers)
