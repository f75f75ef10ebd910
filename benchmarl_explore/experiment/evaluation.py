"""Plays whole episodes without touching the state of training."""

import time
from collections.abc import Callable
from typing import Any

import torch
from tensordict import TensorDictBase
from torchrl.envs import EnvBase, ExplorationType, set_exploration_type

from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import finite, randomness, stepping
from benchmarl_explore.experiment.collector import Policy


def evaluate_and_log(experiment: Any) -> None:
    """The evaluation of a run that is under way, with its pictures and callbacks."""
    config, logger, trained = experiment.config, experiment.logger, experiment.total_frames
    start, step = time.perf_counter(), experiment.n_iters_performed
    drawn = config.render and experiment.task.has_render(experiment.test_env)
    frames: list[Any] | None = [] if drawn else None
    seed = randomness.derive(experiment.seed, 0 if config.evaluation_static else trained, 1)
    played = experiment.play(seed, frames)
    for episode in played:
        finite.check_rewards(episode, experiment.group_map, trained)
    logger.log({"timers/evaluation_time": time.perf_counter() - start}, step=step)
    with randomness.isolated(seed):
        if frames:
            logger.log_frames(frames, trained)
        logger.log_evaluation(played, trained, step)
        experiment._on_evaluation_end(played)


@torch.no_grad()
def episodes(
    experiment: Any, env: EnvBase, policy: Policy, seed: int, frames: list[Any] | None
) -> list[TensorDictBase]:
    """At least ``evaluation_episodes`` episodes. ``frames`` receives pictures of the first."""
    greedy = experiment.config.evaluation_deterministic_actions
    kind = ExplorationType.DETERMINISTIC if greedy else ExplorationType.RANDOM
    watch = None if frames is None else camera(experiment, env, frames)
    played: list[TensorDictBase] = []
    with randomness.isolated(seed), set_exploration_type(kind):
        randomness.seed_env(env, seed)
        while len(played) < experiment.config.evaluation_episodes:
            played += play(env, policy, experiment.max_steps, None if played else watch)
    return played


def play(
    env: EnvBase, policy: Policy, max_steps: int, watch: Callable[[TensorDictBase], None] | None
) -> list[TensorDictBase]:
    """One episode from each environment of ``env``. ``watch`` sees the first one's states."""
    current, advance = env.reset(), stepping.stepper(env, restart=False)
    played: list[TensorDictBase] = []
    ended = torch.zeros(env.batch_size.numel(), dtype=torch.bool)
    if watch is not None:
        watch(current)
    while len(played) < max_steps and not ended.all():
        if watch is None or ended[0]:
            step, current = advance(policy(current))
        else:  # The last state has to be drawn before the reset.
            step = env.step(policy(current))
            watch(step["next"])
            current = env.step_mdp(step)
            current = env.maybe_reset(current) if getattr(advance, "restart", True) else current
        played.append(step)
        ended |= step.get(("next", "done")).flatten().cpu()
    batch: TensorDictBase = stepping.stack(played, env.ndim).reshape(-1, len(played))
    played.clear()
    done = batch.get(("next", "done")).reshape(batch.shape).long()
    first = done.cumsum(1) == done  # The steps of each environment's first episode.
    return list(batch[first].split(first.sum(1).tolist()))


def camera(experiment: Any, env: EnvBase, frames: list[Any]) -> Callable[[TensorDictBase], None]:
    """A ``watch`` for :func:`play` that appends a picture to ``frames``."""
    with randomness.isolated(0):
        getattr(env, "prepare_render", lambda: None)()

    def watch(data: TensorDictBase) -> None:
        try:
            picture = type(experiment.task).render_callback(experiment, env, data)
        except NotImplementedError:
            picture = None
        except Exception as error:  # Each renderer fails in its own way without a display.
            reason = (str(error).strip() or repr(error)).splitlines()[0]
            raise UserError(
                f"The task could not be drawn ({reason}). "
                "If it needs a display, run under `xvfb-run`; or set experiment.render=false."
            ) from error
        if getattr(picture, "ndim", 0) not in (2, 3):
            raise UserError(
                "The task could not be drawn: with render_mode='rgb_array', its render() must "
                "return a [height, width, 3] array. Write that, or set experiment.render=false."
            )
        # An environment may draw every picture into the same array.
        frames.append(picture.cpu().clone() if torch.is_tensor(picture) else picture.copy())

    return watch
