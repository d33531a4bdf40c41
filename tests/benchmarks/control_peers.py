"""The methods that `algo=controller` is compared with."""

from typing import Any

import gymnasium
import numpy as np
from control_trial import Act, Trial

# pycma gets help that the controller does not: a σ for the task, and the pay for each step alive
# taken out of its training score.
FULL_COVARIANCE_UP_TO = 1000  # weights. With more, the matrix costs far more than the episodes
CMA_SIGMA = 0.1
CMA_SIGMAS = {
    "Pendulum-v1": 0.3,
    "InvertedDoublePendulum-v5": 0.5,
    "Swimmer-v5": 1.0,
    "Hopper-v5": 0.03,
    "Walker2d-v5": 0.03,
}
SURVIVAL_PAY = {"Hopper-v5": 1.0, "Walker2d-v5": 1.0, "Humanoid-v5": 5.0}


def ppo(trial: Trial) -> None:
    """Stable-Baselines3's default PPO, with `VecNormalize`."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    env = VecNormalize(make_vec_env(trial.task, seed=trial.seed))
    model = PPO("MlpPolicy", env, seed=trial.seed, device="cpu")
    model.set_logger(Logger(None, []))

    def policy() -> Act:
        """`model.predict(deterministic=True)` in numpy, which makes the checks much quicker."""
        layers = *model.policy.mlp_extractor.policy_net[::2], model.policy.action_net
        *hidden, (weights, bias) = ([p.detach().numpy() for p in x.parameters()] for x in layers)
        actions = env.action_space

        def act(observation: Any) -> Any:
            values = env.normalize_obs(observation)
            for matrix, offset in hidden:
                values = np.tanh(matrix @ values + offset)
            outputs = weights @ values + bias
            if isinstance(actions, gymnasium.spaces.Discrete):
                return int(outputs.argmax())
            return outputs.clip(actions.low, actions.high)

        probe = env.observation_space.sample()
        expected = model.predict(env.normalize_obs(probe), deterministic=True)[0]
        np.testing.assert_allclose(act(probe), expected, atol=1e-3)
        return act

    trial.start_clock()
    while not trial.is_over(model.num_timesteps, policy):
        model.learn(model.n_steps, reset_num_timesteps=False)


def pycma(trial: Trial) -> None:
    """pycma's defaults on a linear policy with a bias, from zero, on normalised observations.

    An individual plays one whole episode. When pycma stops, it restarts with twice the population.
    """
    import cma

    env: Any = gymnasium.make(trial.task, disable_env_checker=True)
    if isinstance(env.observation_space, gymnasium.spaces.Discrete):
        env = gymnasium.wrappers.FlattenObservation(env)
    space = env.unwrapped.observation_space
    actions, inputs = env.action_space, env.observation_space.shape[0]
    discrete = isinstance(actions, gymnasium.spaces.Discrete)
    outputs = int(actions.n) if discrete else actions.shape[0]
    sigma, pay = CMA_SIGMAS.get(trial.task, CMA_SIGMA), SURVIVAL_PAY.get(trial.task, 0.0)
    count, sums, squares = 0, np.zeros(inputs), np.zeros(inputs)
    centre, deviation = np.zeros(inputs), np.ones(inputs)

    def policy(vector: Any) -> Act:
        matrix = vector.reshape(outputs, inputs + 1)
        weights = matrix[:, :-1] / deviation
        bias = matrix[:, -1] - weights @ centre
        if isinstance(space, gymnasium.spaces.Discrete):  # a check gives the state's number
            choices = (weights + bias[:, None]).argmax(0).tolist()
            return lambda state: choices[np.argmax(state) if np.ndim(state) else state]
        if discrete:
            return lambda observation: int((weights @ observation + bias).argmax())
        low, high = actions.low, actions.high
        gain = (high - low) / 2
        weights, bias = weights * gain[:, None], bias * gain + (high + low) / 2
        return lambda observation: np.minimum(np.maximum(weights @ observation + bias, low), high)

    def play(act: Act, seen: list[Any]) -> float:
        observation, total, ended = env.reset()[0], 0.0, False
        while not ended:
            seen.append(observation)
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, ended = total + float(reward) - pay, terminated or truncated
        return total

    def strategy(**options: Any) -> Any:
        start = np.zeros(outputs * (inputs + 1))
        options |= {"seed": trial.seed + count + 1, "verbose": -9}
        options["CMA_diagonal"] = len(start) > FULL_COVARIANCE_UP_TO
        return cma.CMAEvolutionStrategy(start, sigma, options)

    env.reset(seed=trial.seed)
    trial.start_clock()
    search = strategy()
    while not trial.is_over(count, lambda: policy(search.mean)):  # noqa: B023
        if search.stop():
            search = strategy(popsize=2 * search.popsize)
        seen: list[Any] = []
        vectors = search.ask()
        search.tell(vectors, [-play(policy(vector), seen) for vector in vectors])
        batch = np.array(seen, float)
        count, sums, squares = count + len(batch), sums + batch.sum(0), squares + (batch**2).sum(0)
        centre = sums / count
        variance = squares / count - centre**2
        deviation = np.sqrt(np.where(variance > 1e-12, variance, 1.0))
