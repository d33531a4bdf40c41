"""Novelty of 256 behaviours at a time, each then archived, until there are 100,000."""

import attrs
import numpy as np
from ribs.archives import ProximityArchive
from timing import cpu_seconds

import evocore

BATCH, SIZE = 256, 100_000


def novelty(dimensions):
    """Behaviours per CPU second. The peer is timed at five evenly spread sizes of its archive."""
    rng = np.random.default_rng(0)
    settings = "archive=novelty archive.admit=everything archive.distance=euclidean"
    settings += " archive.k=15 archive.capacity=null"
    evolution = evocore.start(
        *settings.split(),
        "env.inputs=1",
        "env.outputs=1",
        f"env.behaviours={dimensions}",
        population=BATCH,
    )
    evolution.ask()
    batch, nobody = evolution.candidates, evolution.population

    def grow(size):
        archive = attrs.evolve(evolution.experiment.archive)
        archive.setup(evolution.experiment)
        for first in range(0, size, BATCH):
            fresh = attrs.evolve(
                batch, ids=first + batch.ids, behaviour=rng.random((BATCH, dimensions))
            )
            archive.score(fresh, nobody, rng)

    def peer(size):
        archive = ProximityArchive(
            solution_dim=1,
            measure_dim=dimensions,
            k_neighbors=15,
            novelty_threshold=0.0,
            initial_capacity=SIZE,
        )
        archive.add(np.zeros((size, 1)), None, rng.random((size, dimensions)))
        return cpu_seconds(
            lambda: archive.add(np.zeros((BATCH, 1)), None, rng.random((BATCH, dimensions))), 2
        )[0]

    grow(5000)
    ours, _ = cpu_seconds(lambda: grow(SIZE))
    return SIZE / ours, BATCH / np.mean([peer(SIZE * tenths // 10) for tenths in (1, 3, 5, 7, 9)])
