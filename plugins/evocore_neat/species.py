"""The species of a run: who belongs where, their records, and their lifetimes."""

from array import array

import numpy as np

from evocore import Array, Floats, Genome, Indices, stack

SAVED = ("ids", "representatives", "record", "idle", "born", "died")


class Species:
    """The living species, oldest first, and the dates of all that ever lived.

    Attributes:
        ids: [s] Numbered from 0 in order of birth.
        representatives: [s, width] The genomes that members are compared with.
        record: [s] The best score that each has had.
        idle: [s] Generations since it beat that record.
        born: By id, the generation in which it formed.
        died: By id, the first generation without it, or -1.
    """

    def __init__(self) -> None:
        self.ids, self.idle = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self.representatives: Array = np.zeros((0, 0))
        self.record = np.zeros(0)
        self.born, self.died = array("q"), array("q")

    def assign(self, genomes: Array, genome: Genome, threshold: float, generation: int) -> Indices:
        """Each genome's species, as an index into the living. Empty species die, new ones form."""
        known = len(self.ids)
        species, founders = np.empty(len(genomes), np.int64), list[int]()
        unplaced, numbers, index = np.arange(len(genomes)), np.arange(known), 0
        while len(unplaced):
            if index < known:
                against, row = self.representatives, numbers[index : index + 1]
            else:
                against, row = genomes, unplaced[:1]
                species[row], unplaced = index, unplaced[1:]
                founders.append(row[0])
            distance = genome.distance(genomes, unplaced, against, row.repeat(len(unplaced)))
            species[unplaced] = index
            unplaced, index = unplaced[distance >= threshold], index + 1
        if founders:
            self._found(genomes.take(founders, 0), generation)
        alive = np.bincount(species, minlength=len(self.ids)) > 0
        if alive.all():
            return species
        self.keep(alive, generation)
        renumbered: Indices = (alive.cumsum() - 1)[species]
        return renumbered

    def keep(self, alive: Array, generation: int) -> None:
        """Ends the species outside the mask `alive`."""
        for dead in self.ids[~alive].tolist():
            self.died[dead] = generation
        self.ids, self.record, self.idle = self.ids[alive], self.record[alive], self.idle[alive]
        self.representatives = self.representatives.compress(alive, 0)

    def note_best(self, best: Floats) -> None:
        """Takes each species' best score of this generation."""
        self.idle = np.where(best > self.record, 0, self.idle + 1)
        self.record = np.maximum(self.record, best)

    def to_arrays(self) -> dict[str, Array]:
        """All of it, for a checkpoint."""
        return {name: np.array(getattr(self, name)) for name in SAVED}

    def restore(self, arrays: dict[str, Array]) -> None:
        """The inverse of `to_arrays`."""
        for name in SAVED:
            is_dates = name in ("born", "died")
            setattr(self, name, array("q", arrays[name].tolist()) if is_dates else arrays[name])

    def _found(self, genomes: Array, generation: int) -> None:
        count = len(genomes)
        self.representatives = stack(self.representatives, genomes) if len(self.ids) else genomes
        self.ids = np.concatenate((self.ids, len(self.born) + np.arange(count)))
        self.record = np.concatenate((self.record, np.full(count, -np.inf)))
        self.idle = np.concatenate((self.idle, np.zeros(count, np.int64)))
        self.born.extend([generation] * count)
        self.died.extend([-1] * count)
