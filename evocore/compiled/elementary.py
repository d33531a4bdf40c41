"""`np.sin`, `cos`, `tanh`, `exp` and `log` for lanes, within about 1e-6.

A call into libm would handle one lane at a time, so these are polynomials.
"""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from evocore.compiled.block import Lanes, as_bits, from_bits
from evocore.compiled.jit import helper
from evocore.compiled.vector_type import FLOATS

PI_HIGH = 3.140625  # few enough bits that its multiples are exact
PI_LOW = math.pi - PI_HIGH
LN2_HIGH = 0.693359375
LN2_LOW = math.log(2.0) - LN2_HIGH
ROUNDER = 1.5 * 2.0**23  # adding it rounds to an integer, which lands in the low bits


@helper
def _half_turns(x: Lanes) -> tuple[Lanes, Lanes]:
    """Writes x as k·π + r. Returns r, and the sign bit of (-1)^k."""
    shifted = x * (1.0 / math.pi) + ROUNDER
    k = shifted - ROUNDER
    return np.clip(x - k * PI_HIGH - k * PI_LOW, -1.6, 1.6), as_bits(shifted) << 31


@helper
def _sin(x: Lanes) -> Lanes:
    r, sign = _half_turns(x)
    u = r * r
    tail = 1 / 120 + u * (-1 / 5040 + u * (1 / 362880 - u * (1 / 39916800)))
    return from_bits(as_bits(r + r * u * (-1 / 6 + u * tail)) ^ sign)


@helper
def _cos(x: Lanes) -> Lanes:
    r, sign = _half_turns(x)
    u = r * r
    tail = -1 / 720 + u * (1 / 40320 + u * (-1 / 3628800 + u * (1 / 479001600)))
    return from_bits(as_bits(1.0 + u * (-1 / 2 + u * (1 / 24 + u * tail))) ^ sign)


@helper
def _tanh(x: Lanes) -> Lanes:
    """A minimax rational fit on ±8.5, beyond which float32 cannot tell tanh from ±1."""
    x = np.clip(x, -8.5, 8.5)
    u = x * x
    v = u * u
    p = 1.0 + 0.134125128 * u + v * (3.5331594e-3 + 2.12370476e-5 * u + 1.42503915e-8 * v)
    q = 1.0 + 0.467458366 * u + v * (2.60194373e-2 + 3.34745758e-4 * u + 8.1372963e-7 * v)
    return x * p / q


@helper
def _exp(x: Lanes) -> Lanes:
    """Saturates at ±87, near the ends of float32."""
    x = np.clip(x, -87.0, 87.0)
    shifted = x * (1.0 / math.log(2.0)) + ROUNDER
    k = shifted - ROUNDER
    r = x - k * LN2_HIGH - k * LN2_LOW
    series = 1.0 + r * (
        1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))))
    )
    return series * from_bits((as_bits(shifted) + 127) << 23)


@helper
def _log(x: Lanes) -> Lanes:
    """Writes x as m·2^e with m within a factor √2 of 1, and sums the series of artanh."""
    bits = as_bits(x) + (0x3F800000 - 0x3F3504F3)
    exponent = from_bits((bits >> 23) | 0x4B000000) - (2.0**23 + 127.0)
    m = from_bits((bits & 0x007FFFFF) + 0x3F3504F3)
    z = (m - 1.0) / (m + 1.0)
    u = z * z
    value = exponent * math.log(2.0) + z * (2.0 + u * (2 / 3 + u * (2 / 5 + u * (2 / 7))))
    return np.where((x > 0.0) & (x < np.inf), value, np.where(x == 0.0, -np.inf, np.sqrt(x)))


def _offer(function: Any, implementation: Any) -> None:
    def choose(x):  # type: ignore[no-untyped-def]  # numba compares annotations too
        return (lambda x: implementation(x)) if x == FLOATS else None

    untyped: Any = overload
    untyped(function, jit_options={"forceinline": True})(choose)


_offer(np.sin, _sin)
_offer(np.cos, _cos)
_offer(np.tanh, _tanh)
_offer(np.exp, _exp)
_offer(np.log, _log)
