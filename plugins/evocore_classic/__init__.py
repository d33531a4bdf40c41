"""The field's standard checks: XOR and the double pole."""

from evocore import Environment, hookimpl
from evocore_classic.double_pole import DoublePole
from evocore_classic.xor import Xor


@hookimpl
def evocore_environments() -> dict[str, type[Environment]]:
    return {"xor": Xor, "double_pole": DoublePole}
