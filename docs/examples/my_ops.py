import attrs

import evocore


@attrs.define
class Jitter(evocore.Variation):
    """Adds normal noise to one parent's weights."""

    sigma: float = evocore.setting(0.1, "The deviation of the noise", 0, 10)

    @property
    def arity(self):
        return 1

    def setup(self, experiment):
        experiment.require_vectors()

    def breed(self, population, parents, rng):
        genomes = population.genomes[parents[:, 0]]
        return evocore.Offspring(rng.normal(genomes, self.sigma), parents)


@evocore.hookimpl
def evocore_variations():
    return {"jitter": Jitter}
