"""A network with its task's encoding, and the champion file that stores one."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, overload

import msgspec
import numpy as np

from evocore import files
from evocore.compiled.forward import act
from evocore.errors import UsageError
from evocore.network import Link, Networks, Runner
from evocore.spaces import Action, Box, Observation

FORMAT = 1


class Policy:
    """Maps an observation, or a batch of them, to actions in the task's own space.

    The rows of a batch are separate episodes: a recurrent policy remembers each apart, until
    `reset` or a batch of another size.

    Attributes:
        network: A batch of one.
        observation: The space of observations.
        action: The space of actions.
        info: What the run noted about it, such as `fitness` and `scheduled` settings.
    """

    def __init__(
        self,
        network: Networks,
        observation: Observation,
        action: Action,
        info: dict[str, Any] | None = None,
    ) -> None:
        inputs, outputs = network.arrays.inputs, network.arrays.outputs
        if (observation.size, action.size) != (inputs, outputs):
            raise ValueError(
                f"its spaces need {observation.size} inputs and {action.size} outputs, "
                f"but its network has {inputs} and {outputs}"
            )
        self.network, self.observation, self.action = network, observation, action
        self.info = info or {}
        self._scaling = action.scaling()
        self._runners: list[Runner] = []  # for one observation, then for the latest batch
        self._inputs, self._outputs = np.zeros(inputs, np.float32), np.zeros(outputs, np.float32)
        self._is_vector = isinstance(observation, Box) and len(observation.shape) == 1
        is_plain = isinstance(action, Box) and (len(action.shape), action.dtype) == (1, "float32")
        self._decode = None if is_plain else action.decode
        self._act: Any = None

    def __call__(self, observation: Any) -> Any:
        """The action for one observation, or the actions for a batch."""
        inputs = np.asarray(observation, np.float32) if self._is_vector else None
        if inputs is None or inputs.shape != self._inputs.shape:
            inputs = self.observation.encode(observation)
            if inputs.ndim == 2:
                return self.action.decode(self._batch(len(inputs))(inputs))
        if self._act is None:
            self._start()
        self._inputs[...] = inputs
        self._act(self._plan, self._work, self._inputs, self._scaling, self._outputs)
        outputs = self._outputs.copy()
        return outputs if self._decode is None else self._decode(outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self.network, self.observation, self.action, self.info)

    def reset(self) -> None:
        """Clears recurrent state. Call it before each episode."""
        for runner in self._runners:
            runner.reset()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a champion file that `load_policy` reads."""
        network = self.network
        stored = _File(
            FORMAT, self.info, self.observation, self.action, network.activations(), network.links()
        )
        files.write(Path(path), msgspec.json.format(msgspec.json.encode(stored), indent=0) + b"\n")

    def _start(self) -> None:
        self._runners = [Runner(self.network, np.zeros(1, np.int64), self._scaling)]
        self._plan, self._work = self._runners[0].blocks[0]
        compiled: Any = act
        self._act = compiled.entry(
            self._plan, self._work, self._inputs, self._scaling, self._outputs
        )

    def _batch(self, size: int) -> Runner:
        if self._act is None:
            self._start()
        if len(self._runners) == 1 or self._runners[1].size != size:
            self._runners[1:] = [Runner(self.network, np.zeros(size, np.int64), self._scaling)]
        return self._runners[1]


class Policies:
    """The networks that `Evolution.ask` wants evaluated, as a sequence of policies."""

    def __init__(self, networks: Networks, observation: Observation, action: Action) -> None:
        self.networks, self._spaces = networks, (observation, action)

    def __len__(self) -> int:
        return len(self.networks)

    @overload
    def __getitem__(self, row: int) -> Policy: ...
    @overload
    def __getitem__(self, row: slice) -> list[Policy]: ...
    def __getitem__(self, row: int | slice) -> Policy | list[Policy]:
        if isinstance(row, slice):
            return [self[index] for index in range(len(self))[row]]
        return Policy(self.networks.take([row]), *self._spaces)

    def __iter__(self) -> Iterator[Policy]:
        return (self[row] for row in range(len(self)))


class _File(msgspec.Struct):
    format: int
    info: dict[str, Any]
    observation: Observation
    action: Action
    activations: list[str]
    links: list[Link]


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Reads a champion file, or the one in a run's folder. It needs no plugin and runs no code."""
    file = Path(path) / "champion.json" if Path(path).is_dir() else Path(path)
    stored = files.read_versioned(file, _File, FORMAT, "champion")
    try:
        network = Networks.single(
            stored.observation.size, stored.action.size, stored.activations, stored.links
        )
    except ValueError as error:
        raise UsageError(f"{file} is not a valid champion: {error}.") from None
    return Policy(network, stored.observation, stored.action, stored.info)
