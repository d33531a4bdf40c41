"""Gymnasium's LunarLander with its pad elsewhere. Importing this imports Box2D."""

from typing import Any

from gymnasium.envs.box2d.lunar_lander import LunarLander


class MovedPad(LunarLander):
    """The pad lies `pad` metres to the right of the point above which the lander starts.

    Terrain, observation, reward and bounds are all relative to the pad. So Box2D's world stays
    centred on the pad, and it is the start that moves, the other way.
    """

    def __init__(self, pad: float = 0.0, **options: Any) -> None:
        super().__init__(**options)
        self.pad = pad

    def step(self, action: Any) -> Any:
        if self.prev_shaping is None and self.pad:  # the idle step with which `reset` ends
            for body in self.drawlist:
                body.position = body.position.x - self.pad, body.position.y
        return super().step(action)  # type: ignore[no-untyped-call]
