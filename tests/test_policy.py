"""A trained policy acts in the user's own environment as it did in evaluation."""

from pathlib import Path

import habits
import numpy as np
import pytest
import torch
import vmas
import yaml
from benchmarl.environments import task_config_registry
from gymnasium import spaces
from support import task_of, train

from benchmarl_explore import UserError, load_policy, open_run
from benchmarl_explore.experiment.export import export_policies

TRUST = ["habits", "test_policy"]


class Varied(habits.Walk):
    """What it shows changes wildly, so that a policy's actions depend on its inputs."""

    def __init__(self, choices=False):
        self.length, self.choices = 12, choices

    def observation_space(self, agent):
        return spaces.Dict(phase=spaces.Discrete(3), wave=spaces.Box(-99, 99, (2,)))

    def action_space(self, agent):
        if self.choices and agent == "a":
            return spaces.MultiDiscrete([2, 3], start=[-1, 5])
        return spaces.Discrete(6, start=1 + (agent == "b"))

    def see(self, agent):
        wave = 9 * np.float32([np.sin(self.t * 2.3 + ord(agent)), np.cos(self.t**2)])
        return {"phase": self.t % 3, "wave": wave}

    def move(self, agent, action):
        assert self.action_space(agent).contains(action)
        return np.sum(action) % 3 - 1


def trained(algorithm, factory, model="mlp", kind="pettingzoo", **kwargs):
    task = task_config_registry[f"custom/{kind}"].get_task({"factory": factory, "kwargs": kwargs})
    return train(algorithm, task, model, max_n_frames=40).folder_name


def episode(policy, env):
    """Each step's observations and actions."""
    observations, infos = env.reset()
    policy.reset(env)
    while env.agents:
        yield observations, (actions := policy(observations, infos))
        observations, *_, infos = env.step(actions)


@pytest.mark.parametrize("algorithm", ["eece", "qmix"])
def test_a_recurrent_policy_repeats_its_evaluation_in_each_episode(algorithm):
    folder = trained(algorithm, "test_policy:Varied", "gru")
    expected = open_run(folder, trust=TRUST, read_only=True).evaluate()[0]["agents", "action"]
    assert len(expected.unique(dim=0)) > 1
    generator = torch.get_rng_state()
    policy = load_policy(folder, TRUST)
    assert torch.get_rng_state().equal(generator)
    for _ in range(2):
        taken = [[step["a"] - 1, step["b"] - 2] for _, step in episode(policy, Varied())]
        assert taken == expected.tolist()


@pytest.mark.parametrize(
    ("where", "advice"), [("smac", r"policy\(observations, infos\)"), ("method", r"reset\(env\)")]
)
def test_masks_are_respected_and_never_silently_missed(where, advice):
    policy = load_policy(trained("vdn_plus", "habits:Masked", where=where), TRUST)
    env = habits.Masked(where)
    with pytest.raises(UserError, match=advice):
        policy(env.reset()[0])
    assert [step for _, step in episode(policy, env)] == [{"a": 6, "b": 6}] * 5


def test_a_gymnasium_environment_gets_a_tuple():
    policy = load_policy(trained("vdn_plus", "habits:Tuples", kind="gymnasium"), TRUST)
    assert policy(*habits.Tuples().reset()) == (0, 1)


def test_a_batch_of_vmas_worlds_or_tensordicts_restarts_in_part():
    folder = train("qmix_plus", task_of("vmas/navigation"), "gru", max_n_frames=40).folder_name
    policy, steps = load_policy(folder), open_run(folder, read_only=True).evaluate()[0]
    seen, expected = steps["agents", "observation"], steps["agents", "action"]
    policy(list(seen[[3, 0]].unbind(1)))
    policy.reset(done=torch.tensor([True, False]))
    for time in range(5):  # The second world is one step ahead.
        actions = policy(list(seen[[time, time + 1]].unbind(1)))
        assert torch.stack(actions, 1).equal(expected[[time, time + 1]])
    policy.reset()
    bare = steps.select(("agents", "observation"))
    assert torch.stack([policy(step)["agents", "action"] for step in bare]).equal(expected)


def test_unequal_vmas_observations_are_padded():
    policy = load_policy(trained("vdn_plus", "habits:Unequal", kind="vmas"), TRUST)
    env = vmas.make_env(habits.Unequal(), num_envs=3, continuous_actions=False)
    actions = policy(env.reset())
    assert [action.shape for action in actions] == [(3,), (3,)]
    env.step(actions)


@pytest.mark.parametrize("choices", [False, True])
def test_an_export_can_be_fed_from_its_description_and_gives_the_environments_actions(choices):
    folder = trained("qmix_plus", "test_policy:Varied", "gru", choices=choices)
    (path,) = export_policies(open_run(folder, trust=TRUST, read_only=True), Path("out"))
    program, env = torch.export.load(path).module(), Varied(choices)
    described = yaml.safe_load(Path("out/agents.yaml").read_text())
    inputs = {
        name: torch.full(
            entry["shape"], name == "action_mask", dtype=getattr(torch, entry["dtype"][6:])
        )
        for name, entry in described.items()
    }
    for observations, actions in episode(load_policy(folder, TRUST), env):
        for name, entry in described.items():
            for index, (agent, parts) in enumerate(entry.get("parts", {}).items()):
                for part in parts:
                    (key,), ((start, stop),) = part["path"], part["fills"]
                    flat = spaces.flatten(
                        env.observation_space(agent)[key], observations[agent][key]
                    )
                    inputs[name][0, index, start:stop] = torch.tensor(flat)
        outputs = program(inputs)
        inputs["memory"] = outputs["memory"]
        first = outputs["choices" if choices else "action"][0, 0]
        assert np.array_equal(first, actions["a"]) and outputs["action"][0, 1] == actions["b"]
    assert yaml.safe_load(Path("out/agents_actions.yaml").read_text())["spaces"]["b"] == (
        "Discrete(6, start=2)"
    )


def test_exported_continuous_actions_are_in_each_agents_own_box():
    folder = trained("masac", "habits:Steer")
    (path,) = export_policies(open_run(folder, trust=TRUST, read_only=True), Path("out"))
    observations, actions = next(episode(load_policy(folder, TRUST), habits.Steer()))
    seen = torch.tensor(np.stack(list(observations.values())))[None]
    exported = torch.export.load(path).module()({"observation": seen})["action"]
    expected = [*actions["a"].flat, *actions["b"], 0]
    assert exported.flatten().tolist() == pytest.approx(expected, abs=1e-6)
