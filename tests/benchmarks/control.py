"""`algo=controller` on Gymnasium's tasks, beside PPO and pycma. The whole takes about 2 CPU hours.

python tests/benchmarks/control.py [METHOD or TASK or SEED ...] [--tables]

Arguments pick the trials to run: by default, all. Each is appended to control.jsonl, beside this
file, and is not run again while it is there. `--tables` only prints what the file holds.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from control_peers import ppo, pycma
from control_trial import Trial
from threadpoolctl import threadpool_limits

import evocore
from evocore.runs.champion import pick_champion

RESULTS = Path(__file__).with_suffix(".jsonl")
TIME_LIMIT = 240  # CPU seconds, at which a failure counts
SEVEN = {  # the threshold, and the controller's cap in steps
    "Pendulum-v1": (-200, 1_000_000),
    "MountainCarContinuous-v0": (90, 500_000),
    "LunarLander-v3": (200, 500_000),
    "InvertedDoublePendulum-v5": (9100, 150_000),
    "Swimmer-v5": (340, 300_000),
    "Hopper-v5": (3000, 800_000),
    "HalfCheetah-v5": (4000, 1_500_000),
}
WALKERS = {"Walker2d-v5": (3000, 4_000_000), "BipedalWalker-v3": (280, 8_000_000)}
NINE = SEVEN | WALKERS
UNSEEN = {"InvertedPendulum-v5": 20_000, "FrozenLake8x8-v1": 200_000, "Humanoid-v5": 100_000}
WALKER_STEPS = 4_000_000  # where the controller is stopped, though BipedalWalker's cap is higher
CARTPOLE = ["algo=controller", "env=cartpole", "env_steps=130000000", "workers=1"]

Result = dict[str, Any]


def controller(trial: Trial) -> None:
    """It passes with the champion that a run would end with. Its time includes `test_fitness`."""
    task = ["env=gym", f"env.id={trial.task}", "env.target=1e300"]  # the trial does the confirming
    evolution = evocore.start("algo=controller", *task, seed=trial.seed, env_steps=10**12)

    def policy() -> evocore.Policy:
        return evolution.policy(evolution.experiment.variation.incumbents()[:1], 0.0)

    def champion() -> evocore.Policy:
        return pick_champion(evolution, workers)[0]

    workers = evocore.Workers(1)
    trial.start_clock()
    for row in evolution.generations(workers):
        attempt = evolution.experiment.variation.attempt
        most = attempt.population * attempt.episodes * attempt.horizon
        if trial.threshold is None:  # like pycma, it then plays on until its steps are spent
            most = 0
        if trial.is_over(int(row["env_steps"]), policy, champion, most):
            return


METHODS = {"controller": controller, "ppo": ppo, "pycma": pycma}


def cartpole(seed: int) -> Result:
    """The whole command's CPU time, and its champion's mean over 1,000 fresh episodes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "evocore", *CARTPOLE, f"seed={seed}", f"out={folder}/run"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, capture_output=True)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        (result,) = evocore.evaluate(evocore.Run(Path(folder, "run")), episodes=1000)
    score = result["fitness"]
    return {"reached": score >= 925, "curve": [[None, round(seconds, 2), round(score, 1)]]}


def measure(method: str, task: str, seed: int) -> Result:
    if task == "cartpole":
        return cartpole(seed)
    if task in UNSEEN:
        trial = Trial(task, seed, None, max_steps=UNSEEN[task])
    elif method == "controller":
        threshold, cap = NINE[task]
        trial = Trial(task, seed, threshold, min(cap, WALKER_STEPS), TIME_LIMIT)
    else:
        trial = Trial(task, seed, NINE[task][0], max_seconds=TIME_LIMIT)
    with threadpool_limits(1):
        METHODS[method](trial)
    return {"reached": trial.reached, "picking": trial.picking, "curve": trial.curve}


def trials() -> Iterator[tuple[str, str, int]]:
    for seed in range(200, 205):
        yield from (("controller", task, seed) for task in SEVEN)
        yield "controller", "cartpole", seed + 10
    for seed in range(200, 203):
        yield from (("controller", task, seed) for task in [*WALKERS, *UNSEEN])
        yield from (("pycma", task, seed) for task in UNSEEN)
    for method, seed in ("ppo", 200), ("pycma", 200):
        yield from ((method, task, seed) for task in NINE)


def stored() -> list[Result]:
    return list(map(json.loads, RESULTS.read_text().splitlines())) if RESULTS.exists() else []


def runs_of(method: str, task: str) -> list[Result]:
    runs = [run for run in stored() if (run["method"], run["task"]) == (method, task)]
    return sorted(runs, key=lambda run: run["seed"])


def seconds_of(run: Result, with_picking: bool) -> float:
    """The CPU time to the threshold, or the limit."""
    seconds = run["curve"][-1][1] + (run["picking"] if with_picking else 0)
    return float(min(seconds, TIME_LIMIT) if run["reached"] else TIME_LIMIT)


def time_cell(method: str, tasks: list[str], with_picking: bool) -> str:
    """The geometric mean over seeds and then tasks. For one task, also those at the limit."""
    times = [[seconds_of(run, with_picking) for run in runs_of(method, task)] for task in tasks]
    if not all(times):
        return "not run"
    cell = f"{statistics.geometric_mean(map(statistics.geometric_mean, times)):.1f}"
    if len(tasks) == 1 and TIME_LIMIT in times[0]:
        cell += f" ({times[0].count(TIME_LIMIT)} of {len(times[0])})"
    return cell


def print_table(*rows: list[Any]) -> None:
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("|", " | ".join(map(str, row)), "|")
    print()


def print_tables() -> None:
    rows = []
    for task, (threshold, cap) in NINE.items():
        runs = runs_of("controller", task)
        cells, reached = [], 0
        for run in runs:
            steps, _, score = [check for check in run["curve"] if check[0] <= cap][-1]
            reached += score >= threshold
            note = "" if score >= threshold else f" (scores {score:,.0f})"
            cells.append(f"{steps / 1000:,.0f}{note}")
        rows.append(
            [task, threshold, f"{cap // 1000:,}", f"{reached} of {len(runs)}", "; ".join(cells)]
        )
    print_table(["Task", "Threshold", "Cap", "Within it", "Steps of each seed"], *rows)

    columns = ("controller", False), ("controller", True), ("ppo", False), ("pycma", False)
    groups = {task: [task] for task in NINE} | {
        "**First seven**": [*SEVEN],
        "**All nine**": [*NINE],
    }
    rows = [
        [name, *(time_cell(method, tasks, picking) for method, picking in columns)]
        for name, tasks in groups.items()
    ]
    print_table(["CPU seconds", "controller", "With the champion's pick", "PPO", "pycma"], *rows)

    rows = []
    for task in UNSEEN:
        scores = [
            [run["curve"][-1][2] for run in runs_of(m, task)] for m in ("controller", "pycma")
        ]
        rows.append([task, *("; ".join(map(str, each)) for each in scores)])
    print_table(["Mean return of each seed", "controller", "pycma"], *rows)

    runs = runs_of("controller", "cartpole")
    rows = [[run["seed"], *run["curve"][-1][1:]] for run in runs]
    print_table(["Cart-pole seed", "CPU seconds", "Champion"], *rows)


def main(arguments: list[str]) -> None:
    everything = [tuple(map(str, trial)) for trial in trials()]
    if unknown := set(arguments) - {"--tables"}.union(*everything):
        sys.exit(f"There is no method, task or seed {min(unknown)}.\n\n{__doc__}")
    wanted = [
        set(column) & set(arguments) or set(column) for column in zip(*everything, strict=True)
    ]
    for method, task, seed in () if "--tables" in arguments else trials():
        is_wanted = method in wanted[0] and task in wanted[1] and str(seed) in wanted[2]
        if is_wanted and all(run["seed"] != seed for run in runs_of(method, task)):
            result = {"method": method, "task": task, "seed": seed} | measure(method, task, seed)
            with RESULTS.open("a") as file:
                print(json.dumps(result), file=file)
            print(method, task, seed, result["reached"], result["curve"][-1], file=sys.stderr)
    print_tables()


if __name__ == "__main__":
    main(sys.argv[1:])
