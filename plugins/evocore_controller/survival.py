"""What a task pays for merely staying alive, judged from untrained policies that ended early."""

import attrs
import numpy as np

from evocore import Array, Floats

SAMPLE = 72  # individuals
QUANTILE = 0.95  # of rewards per step: most untrained policies do worse than standing still
PAY_SHARE = 0.8  # of that quantile, which also holds some reward for moving
MOST_OF_RETURN = 0.98  # the rest still ranks policies where survival is the only reward


@attrs.define(eq=False)
class Survival:
    """Standing still is a local optimum of many tasks. Without this pay, moving does better.

    Attributes:
        seen: The individuals looked at so far.
        rates: The reward per step of each that ended early.
        pay: The reward for each step alive, at least 0.
    """

    seen: int = 0
    rates: Floats = attrs.Factory(lambda: np.zeros(0))
    pay: float = 0.0

    def observe(self, returns: Floats, lengths: Floats, ended_early: Array) -> None:
        """Learns from a generation, if it is among the run's first."""
        if self.seen >= SAMPLE:
            return
        usable = ended_early & np.isfinite(returns) & (lengths > 0)
        self.seen += len(returns)
        self.rates = np.concatenate((self.rates, returns[usable] / lengths[usable]))
        usual = float(np.quantile(self.rates, QUANTILE)) if self.matters else 0.0
        self.pay = PAY_SHARE * max(usual, 0.0)

    @property
    def matters(self) -> bool:
        """Whether most untrained policies end early, as by falling over."""
        return 2 * len(self.rates) > self.seen

    def pay_in(self, returns: Floats, lengths: Floats) -> Floats:
        """That of each episode. It stays under the return, so that dying early never pays."""
        pay: Floats = np.minimum(self.pay * lengths, MOST_OF_RETURN * np.maximum(returns, 0.0))
        return pay
