"""Every installed component passes the suite, and the suite catches each kind of fault."""

import pytest

from evocore import testing
from support_runs import DATA, EXAMPLES, LANDER_PHYSICS, write

NEEDS = {
    "env=function": f"'env.function={DATA / 'tasks.py'}:noisy' env.inputs=1 env.outputs=1",
    "env=objective": f"'env.function={DATA / 'tasks.py'}:sphere' env.size=3 env.kwargs.centre=1",
    "env=simulation": f"'env.file={DATA / 'drift.py'}'",
    "env=gym": "env.id=Pendulum-v1 env.max_steps=10",
    "env=lander": f"population=4 episodes=1 {LANDER_PHYSICS}",
    "schedule=steps": "schedule.at=[2,5] schedule.values=[1,-1]",
    "schedule=drift": "schedule.at=[2,5] schedule.values=[1,-1]",
    "schedule=periodic": "schedule.period=2 schedule.values=[1,-1]",
    "schedule=random": "schedule.period=2 schedule.low=-1 schedule.high=1",
}
# env=external plays no episodes, so only the rules about its settings apply.
PLAYING = [name for name in testing.components() if name != "env=external"]


@testing.each_check(
    *(f"{name} {NEEDS.get(name, '')}" for name in PLAYING),
    *testing.components(str(EXAMPLES / "my_ops.py")),
)
def test_component(check):
    check()


@pytest.mark.parametrize("rule", ["is_documented", "settings_have_ranges"])
def test_the_settings_of_an_external_task(rule):
    testing.checks("env=external env.inputs=1 env.outputs=1")[rule]()


FAULTY = """
    import attrs, numpy as np, evocore
    from evocore.spaces import Box

    @attrs.define(slots=False)
    class Variation(evocore.Variation):
        'Documented.'
        arity = 1
        calls = 0
        size: float = {size}

        def breed(self, population, parents, rng):
            self.calls += 1
            x = population.genomes[parents[:, 0]] + rng.random()
            {breed}
            return evocore.Offspring(x, parents)

        def record(self, evaluated):
            return {record}

    @attrs.define
    class Task(evocore.Environment):
        'Documented.'
        def spec(self):
            return evocore.TaskSpec(Box((1,)), Box((1,)), noisy={noisy})

        def evaluate(self, networks, keys, workers):
            n = len(keys)
            return evocore.Outcome({fitness}, np.zeros((n, 0)), np.zeros(n, bool), n)

    @evocore.hookimpl
    def evocore_variations():
        return dict(mine=Variation)

    @evocore.hookimpl
    def evocore_environments():
        return dict(mine=Task)
"""
SOUND = {
    "size": "evocore.setting(1.0, 'A size', 0, 1)",
    "breed": "pass",
    "record": "{}",
    "noisy": True,
    "fitness": "keys[:, 0] % 7 / 7",
}


@pytest.mark.parametrize(
    ("role", "rule", "fault"),
    [
        ("variation", "is_documented", {"size": "1.0"}),
        ("variation", "settings_have_ranges", {"size": "evocore.setting(1.0, 'A size', 0)"}),
        ("variation", "returns_the_right_shapes", {"breed": "x = x[1:]"}),
        ("variation", "leaves_its_inputs_alone", {"breed": "population.genomes[0] += 1"}),
        ("variation", "records_the_same_numeric_columns", {"record": "{str(self.calls): 1}"}),
        ("variation", "repeats_from_its_config_and_seed", {"breed": "x += np.random.rand()"}),
        ("variation", "resumes_from_its_state", {"breed": "x += self.calls"}),
        ("env", "episodes_ignore_their_batch", {"fitness": "np.arange(n) / n"}),
        ("env", "episodes_ignore_the_workers", {"fitness": "np.ones(n) * workers.count"}),
        ("env", "admits_its_noise", {"noisy": False}),
    ],
)
def test_a_rule_passes_a_sound_component_and_catches_its_fault(role, rule, fault):
    write("sound.py", FAULTY.format(**SOUND))
    write("faulty.py", FAULTY.format(**SOUND | fault))
    testing.checks(f"{role}=mine algo=de plugins=[sound.py]")[rule]()
    with pytest.raises(AssertionError):
        testing.checks(f"{role}=mine algo=de plugins=[faulty.py]")[rule]()
