"""Plays episodes of a compiled task, a block at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.compiled.block import (
    BEHAVIOUR,
    DONE,
    FITNESS,
    INDEX,
    KEY_HIGH,
    KEY_LOW,
    LANES,
    SOLVED,
    STEP,
    as_rows,
    call_task,
    claim,
)
from evocore.compiled.forward import NetworkArrays, forward, pack, zero_rows
from evocore.compiled.jit import kernel

Block = NDArray[np.float32]
STEPS_PER_CALL = 200_000  # block steps after which a thread returns to Python, to hear Ctrl-C


class TaskCode(NamedTuple):
    """A compiled task as the rollout sees it."""

    reset: int  # addresses of its kernels
    step: int
    state_rows: int
    max_steps: int
    settings: NDArray[np.float32]


@kernel
def reset_block(
    task: TaskCode, keys: NDArray[np.uint64], state: Block, observation: Block, episode: Block
) -> None:
    """Starts an episode in each lane of zeroed blocks, from one key a lane."""
    bits = episode.view(np.uint32)
    for lane in range(LANES):
        bits[KEY_LOW, lane] = keys[lane] & np.uint64(0xFFFFFFFF)
        bits[KEY_HIGH, lane] = keys[lane] >> np.uint64(32)
    call_task(task.reset, state, observation, episode, task.settings)


@kernel
def step_block(
    task: TaskCode, state: Block, action: Block, observation: Block, episode: Block
) -> None:
    """Advances each lane by one step."""
    rows = as_rows(episode)
    rows[STEP] += 1.0
    call_task(task.step, state, action, observation, episode, task.settings)


@kernel
def _play(
    task: TaskCode,
    plan: NDArray[np.int32],
    work: Block,
    state: Block,
    action: Block,
    episode: Block,
    ended: Block,
) -> int:
    """Runs a block until every lane has ended, and copies each lane's last `episode` to `ended`."""
    now, last = as_rows(episode), as_rows(ended)
    running = now[STEP] == 0.0
    for step in range(1, task.max_steps + 1):
        failed = forward(plan, as_rows(work), as_rows(action))
        now[STEP] = step
        call_task(task.step, state, action, work, episode, task.settings)
        ending = running & (failed | (now[DONE] != 0.0) | (step == task.max_steps))
        if np.any(ending):
            for row in range(len(episode)):
                last[row] = np.where(ending, now[row], last[row])
            last[FITNESS] = np.where(ending & failed, np.nan, last[FITNESS])
            running &= ~ending
            if not np.any(running):
                return step
    return task.max_steps


@kernel
def play_blocks(
    task: TaskCode,
    networks: NetworkArrays,
    order: NDArray[np.int64],
    keys: NDArray[np.uint64],
    next_block: NDArray[np.int64],
    results: NDArray[np.float64],
) -> bool:
    """Claims blocks and plays them. Returns whether any are left. Threads share `next_block`.

    Individuals fill the blocks in `order`. `results[individual, episode]` gets the episode's
    fitness, whether it solved the task, its steps, and its behaviour.
    """
    episodes, behaviours = keys.shape[1], results.shape[2] - 3
    members, block_keys = np.empty(LANES, np.int64), np.empty(LANES, np.uint64)
    steps = 0
    while steps < STEPS_PER_CALL:
        first = claim(next_block) * LANES
        if first >= keys.size:
            return False
        episode, ended = zero_rows(BEHAVIOUR + behaviours), zero_rows(BEHAVIOUR + behaviours)
        for lane in range(LANES):
            job = min(first + lane, keys.size - 1)  # spare lanes repeat the last episode
            members[lane] = order[job // episodes]
            episode[INDEX, lane] = job % episodes
            block_keys[lane] = keys[members[lane], job % episodes]
        plan, work = pack(networks, members)
        state, action = zero_rows(task.state_rows), zero_rows(networks.outputs)
        reset_block(task, block_keys, state, work, episode)
        steps += _play(task, plan, work, state, action, episode, ended)
        for lane in range(min(LANES, keys.size - first)):
            result = results[members[lane], (first + lane) % episodes]
            result[0], result[2] = ended[FITNESS, lane], ended[STEP, lane]
            result[1] = ended[SOLVED, lane] != 0.0
            for axis in range(behaviours):
                result[3 + axis] = ended[BEHAVIOUR + axis, lane]
    return True
