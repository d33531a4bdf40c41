"""The method: what a generation teaches, and what to do when progress stalls."""

from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from evocore import (
    OBSERVED,
    Array,
    Experiment,
    Floats,
    Indices,
    Offspring,
    Population,
    SettingError,
    Variation,
    derived,
    setting,
    state,
)
from evocore.spaces import Box
from evocore_controller.attempt import Attempt, named_after
from evocore_controller.genome import ControllerGenome
from evocore_controller.steps import mirrored_normal, recombined
from evocore_controller.survival import Survival
from evocore_es import default_population
from evocore_fixed.normaliser import Normaliser

LENGTH = "length"  # the column of an individual's mean steps
SHORT_HORIZON = 100  # steps. No episode is cut shorter
LENGTHENING_STEPS = 30_000  # for each weight. So many add a whole episode to the horizon
CAREFUL_SIGMA, BOLD_SIGMA = 0.27, 1.6
MANY_WEIGHTS = 50  # a linear policy with fewer can afford bold steps
SCALES = 1.0, 2.0, 0.5, 1.0, 4.0  # of σ, in successive attempts
LINEAR_WINDOW, NETWORK_WINDOW = 2000, 6000  # steps for each weight
PATIENCE, PATIENCE_GAIN = 2, 0.1  # the windows that a challenger may trail, and more for each one
MOST_GROWTH, MOST_EPISODES = 8, 4  # a factor on the population, and a count
KEPT_POLICIES = 3


@attrs.define
class Controller(Variation):
    """An evolution strategy on normalised inputs, with short episodes first and restarts."""

    headline: ClassVar[tuple[str, ...]] = ("horizon",)

    sigma: float | None = setting(
        None, "The first steps' deviation, on normalised inputs. Default: 0.27 or 1.6", 1e-6, 1e3
    )
    horizon: float = setting(0.25, "The share of an episode that is played at first", 0.001, 1)
    forgive: bool = setting(True, "Whether scores at first leave out the pay for mere survival")
    restarts: int = state(int)
    restart_due: bool = state(bool)
    credit: float = state(float)  # the steps that are owed to challengers
    steps: Floats = state(lambda: np.zeros(0))  # of the samples that await their scores
    retired: Floats = state(lambda: np.zeros(0))  # genomes: of `start_from`, and of former leaders
    _attempts: list[Attempt] = derived()  # the leader, then its challenger if there is one
    _survival: Survival = derived()
    _genome: ControllerGenome = derived()
    _experiment: Experiment = derived()

    @property
    def arity(self) -> int:
        return 0

    @property
    def attempt(self) -> Attempt:
        """The one under way."""
        return self._attempts[-1]

    def default_population(self, experiment: Experiment) -> int:
        pairs = default_population(experiment.require_vectors()) // 2
        # A small step seldom changes a discrete action, so each sample says less.
        return 2 * pairs if isinstance(experiment.task.action, Box) else 4 * pairs

    def setup(self, experiment: Experiment) -> None:
        if not isinstance(experiment.genome, ControllerGenome):
            raise experiment.mismatch(
                "variation", "genome", "it needs genome=controller. Use algo=controller."
            )
        if experiment.population < 4:
            raise SettingError("population", "it compares pairs of samples. Use at least 4.")
        experiment.record_observations()
        self._experiment, self._genome = experiment, experiment.genome
        self._survival, self._attempts = Survival(), []
        self.retired = np.zeros((0, experiment.require_vectors()))

    def first_genomes(self, genomes: Array, rng: Generator) -> Array:
        if self._experiment.start is None:
            self._attempts = [self._new_attempt(self._idle(rng))]
        else:
            self.retired = genomes[:1].copy()
            self._attempts = [self._new_attempt(genomes[0].copy())]
        return self._sample(len(genomes), rng)

    def breed(self, population: Population, parents: Indices, rng: Generator) -> Offspring:
        attempt = self.attempt
        if self.restart_due:
            self.restarts, self.restart_due = self.restarts + 1, False
            self._attempts.append(self._new_attempt(self._idle(rng)))
        elif attempt.generation == 1 and not self._refines:  # the inputs' scales are now known
            attempt.mean = attempt.average = self._genome.idle(attempt.normaliser, rng)
        genomes = self._sample(self.attempt.population, rng)
        return Offspring(genomes, np.zeros((len(genomes), 0), np.int64))

    def update_state(self, evaluated: Population) -> None:
        attempt, whole = self.attempt, self._whole
        samples = evaluated.split(len(evaluated) - len(self.steps))[1]  # kept rows come first
        lengths = samples.columns.get(LENGTH, np.full(len(samples), attempt.horizon))
        ended_early = lengths < attempt.horizon
        self._survival.observe(samples.fitness, lengths, ended_early)
        score = samples.score
        if self._forgives:
            score = score - self._survival.pay_in(samples.fitness, lengths)

        # An attempt's first generation only measures the inputs.
        is_flat = score.min() == score.max()
        if attempt.generation > 0 and not is_flat:
            step = recombined(self.steps, score)
            attempt.move(self._genome.on_raw_inputs(step[None], attempt.normaliser)[0])
        if OBSERVED in samples.columns:
            self._update_normaliser(samples.columns[OBSERVED] * attempt.episodes)

        played = attempt.episodes * lengths.sum()
        attempt.generation, attempt.played = attempt.generation + 1, attempt.played + played
        self.credit += played if attempt is self._attempts[0] else -played
        self.steps = np.zeros(0)
        returns = samples.fitness * np.where(ended_early, 1.0, whole / attempt.horizon)
        self._lengthen(lengths, is_flat)
        window = len(attempt.mean) * (LINEAR_WINDOW if self._genome.is_linear else NETWORK_WINDOW)
        returns = returns[np.isfinite(returns)]
        if len(returns) and attempt.note(played, returns, window):
            self._review()

    def incumbents(self) -> Array | None:
        """The leader's average first."""
        if not self._attempts:
            return None
        leader, averages = self._attempts[0], [attempt.average for attempt in self._attempts]
        return np.vstack((*averages, leader.best, leader.mean, self.retired))

    def task_changed(self) -> None:
        self._attempts, self.restart_due = self._attempts[:1], False
        for leader in self._attempts:
            leader.forget_progress()

    def record(self, evaluated: Population) -> dict[str, float]:
        return {
            "sigma": self._sigma,
            "horizon": self.attempt.horizon,
            "episodes": self.attempt.episodes,
            "restarts": self.restarts,
        }

    def get_state(self) -> dict[str, Array]:
        arrays = super().get_state()
        arrays |= {name: np.array(value) for name, value in attrs.asdict(self._survival).items()}
        for prefix, attempt in zip(("leader_", "challenger_"), self._attempts, strict=False):
            arrays |= {prefix + name: array for name, array in attempt.get_state().items()}
        return arrays

    def set_state(self, arrays: dict[str, Array]) -> None:
        super().set_state(arrays)
        self._survival = Survival(int(arrays["seen"]), arrays["rates"], float(arrays["pay"]))
        stored = named_after("leader_", arrays), named_after("challenger_", arrays)
        self._attempts = [Attempt.from_state(own) for own in stored if own]

    # One generation.

    @property
    def _whole(self) -> int:
        return self._experiment.task.max_steps or 1

    @property
    def _refines(self) -> bool:
        """Whether the attempt under way began with the policy of `start_from`."""
        return self._experiment.start is not None and self.attempt.number == 0

    @property
    def _forgives(self) -> bool:
        is_early = self.attempt.stage == 0 and not self._refines
        return self.forgive and is_early and self._experiment.archive.score_is_fitness

    @property
    def _sigma(self) -> float:
        """Steps are careful where one of them can ruin the policy, or where there are many."""
        is_delicate = self._survival.matters or len(self.attempt.mean) >= MANY_WEIGHTS
        is_careful = self._refines or (self._genome.is_linear and is_delicate)
        return self.attempt.scale * (self.sigma or (CAREFUL_SIGMA if is_careful else BOLD_SIGMA))

    def _sample(self, count: int, rng: Generator) -> Floats:
        attempt = self.attempt
        self.steps = self._sigma * mirrored_normal(count, len(attempt.mean), rng)
        return attempt.mean + self._genome.on_raw_inputs(self.steps, attempt.normaliser)

    def _update_normaliser(self, observed: Floats) -> None:
        """It sets the scale of later steps. A new linear policy also follows it."""
        attempt = self.attempt
        before = attrs.evolve(attempt.normaliser)
        has_changed = attempt.normaliser.update(observed)
        if has_changed and self._genome.is_linear and not self._refines:
            if self._survival.pay:  # a shift of the outputs would upset its balance
                before.mean = attempt.normaliser.mean
            attempt.mean = self._genome.carry_over(attempt.mean, before, attempt.normaliser)
            attempt.average = self._genome.carry_over(attempt.average, before, attempt.normaliser)

    def _lengthen(self, lengths: Floats, is_flat: bool) -> None:
        attempt, whole = self.attempt, self._whole
        if is_flat:  # the reward may come only later
            attempt.lengthen(2 * attempt.horizon, whole)
            return
        if self._survival.pay:
            attempt.follow_late_ends(lengths, whole)
        if not (self._survival.pay and self._genome.is_linear):  # a walker's ends are guide enough
            share = self.horizon + attempt.played / (LENGTHENING_STEPS * len(attempt.mean))
            attempt.lengthen(share * whole, whole)

    # Attempts.

    def _idle(self, rng: Generator) -> Floats:
        return self._genome.idle(Normaliser.identity(self._experiment.task.observation.size), rng)

    def _new_attempt(self, mean: Floats) -> Attempt:
        normaliser = Normaliser.identity(self._experiment.task.observation.size)
        horizon = min(max(round(self.horizon * self._whole), SHORT_HORIZON), self._whole)
        scale, population = SCALES[self.restarts % len(SCALES)], self._experiment.population
        attempt = Attempt(self.restarts, mean, mean, mean, normaliser, scale, population, horizon)
        if self._experiment.task.noisy and not self._genome.is_linear:
            attempt.episodes = 2  # a network readily fits the one start that its generation shares
        return attempt

    def _review(self) -> None:
        """Decides who plays next, at the end of a window."""
        attempt, leader = self.attempt, self._attempts[0]
        if attempt is leader:
            if leader.has_stalled:
                self._next_challenger()
            return
        level, age = attempt.window(-1).level, attempt.age
        is_tried = age >= PATIENCE + PATIENCE_GAIN * self.restarts
        if level > max(leader.window(-1).level, leader.window(-2).level):
            self.retired = np.vstack((leader.average, self.retired))[:KEPT_POLICIES]
            self._attempts, self.credit = [attempt], min(self.credit, 0.0)
        elif age >= leader.age or (is_tried and level < leader.window(age - 1).level):
            self._next_challenger()
        elif attempt.stage < leader.window(age).stage:  # it is judged on the leader's terms
            self._advance(attempt)

    def _next_challenger(self) -> None:
        """One starts while steps are owed to them. Otherwise the leader goes on, a stage higher."""
        self._attempts, self.restart_due = self._attempts[:1], bool(self.credit > 0)
        if not self.restart_due:
            self._advance(self.attempt)

    def _advance(self, attempt: Attempt) -> None:
        episodes = MOST_EPISODES if self._experiment.task.noisy else 1
        attempt.advance(self._whole, episodes, MOST_GROWTH * self._experiment.population)
