"""The (μ/μ_w, λ) evolution strategy, with mirrored samples (Brockhoff et al. 2010)."""

import numpy as np
from numpy.random import Generator

from evocore import Floats


def mirrored_normal(count: int, size: int, rng: Generator) -> Floats:
    """[count, size], in opposite pairs. Within a pair, what does not depend on the sign cancels."""
    half = rng.standard_normal(((count + 1) // 2, size))
    return np.concatenate((half, -half))[:count]


def recombined(steps: Floats, score: Floats) -> Floats:
    """Σ wᵢ·stepᵢ over the better half, best first, with wᵢ ∝ ln((λ + 1)/2) − ln i and Σ wᵢ = 1."""
    mu = len(score) // 2
    w = np.log((len(score) + 1) / 2 / np.arange(1, mu + 1))
    best = (-score).argsort(kind="stable")[:mu]
    step: Floats = np.einsum("i,ij->j", w / w.sum(), steps[best])
    return step
