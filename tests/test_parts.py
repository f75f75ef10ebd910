"""Parts from outside the package, and what a bonus may see and say."""

import inspect
from dataclasses import asdict
from pkgutil import resolve_name

import pytest
import torch
from benchmarl.experiment import Callback
from support import algorithm_config, scalars, toy, train, weights
from test_cli import TINY
from torch.testing import assert_close

from benchmarl_explore import Bonus, CausalWeighting, UserError, open_run, yaml_files
from benchmarl_explore.acting import EpisodeRule, ExplorerRule
from benchmarl_explore.algorithms import SCHEMAS
from benchmarl_explore.algorithms.bonus_settings import BonusSettings, shipped_bonuses
from benchmarl_explore.bonuses import Cooperation, DynamicsEnsemble, Weighting
from benchmarl_explore.networks import Mixer, MonotonicMixer
from benchmarl_explore.replay import FrontierSampler, Sampler, Windows
from benchmarl_explore.schedules import Discoveries, RewardedEpisodes

# Stored runs do not name these, so the classes keep the defaults that those runs had.
SET_BY_TMAE = ("least_spread", "legal_actions", "typical_values")


def part(name, **arguments):
    return {"_target_": f"{__name__}.{name}", **arguments}


class Weakest(Mixer):
    """The team is worth its lowest value, times a learnt factor and a frozen one."""

    def __init__(self, n_agents, n_actions, state_size, start: float = 0.0):
        super().__init__(n_agents, n_actions, state_size)
        self.log_factor = torch.nn.Parameter(torch.tensor(start))
        self.frozen = torch.nn.Parameter(torch.ones(()), requires_grad=False)

    def forward(self, values, action, mask, state):
        lowest = values.gather(-1, action[..., None]).amin((1, 2))
        return self.frozen * self.log_factor.exp() * lowest


class OneColumn(Weighting):
    def __init__(self, bonus, column: int):
        super().__init__(bonus)
        self.column = column

    def update(self, batch):
        self.weights.zero_()[self.column] = 1


class Openings(Sampler):
    def draw(self, pool, shape, stats):
        starts = pool.starts[pool.storage.fields["step"][pool.starts] == 0]
        return starts[torch.randint(len(starts), shape)], torch.ones(shape)


class Always(ExplorerRule):
    def __init__(self, action: int):
        self.action = action

    def __call__(self, logits, mask, step, memory, beta):
        return torch.full(logits.shape[:2], self.action), step >= 0, memory


class Until:
    def __init__(self, frames: int):
        self.frames = frames

    def __call__(self, stats):
        return float(stats.frames < self.frames)


def test_a_mixer_a_weighting_a_sampler_a_rule_and_a_schedule_from_outside():
    config = algorithm_config("tmae", dual_policy=True, shaping=algorithm_config("rnd").shaping)
    config.mixer, config.sampler = part("Weakest", start=1), part("Openings")
    config.weighting = part("OneColumn", column=2)
    config.explorer.rule = part("Always", action=3)
    config.explorer.schedule = part("Until", frames=80)
    experiment = train(config)
    trainer = experiment.losses["agents"]
    mixer, (term,) = trainer.learners["exploiter"].mixer, trainer.intrinsic.terms
    assert 0 < abs(mixer.log_factor - 1) < 0.1 and mixer.frozen == 1
    windows = trainer.replay.draw()
    assert (
        not windows.rows["step"][:, 0].any() and windows.rows["action"][windows.valid].eq(3).all()
    )
    batch = trainer.layout.transitions(*windows.steps(3), ["next_state"])
    assert_close(term.score(batch)[:, 0], term.bonus.score(batch)[:, 2])
    betas = [beta for _, beta in scalars(experiment.folder_name)["train_agents_beta"]]
    assert betas == pytest.approx([0.1, 0.1, 0.05])
    reopened = open_run(experiment.folder_name, trust=[__name__], read_only=True)
    assert weights(reopened).equal(weights(experiment))


def test_tmae_takes_scouts_sampler_with_one_override(cli, monkeypatch):
    draws, draw = [], FrontierSampler.draw

    def watched(self, *arguments):
        draws.append(self._ranked is not None)
        return draw(self, *arguments)

    monkeypatch.setattr(FrontierSampler, "draw", watched)
    assert (
        cli("run", "algorithm=tmae", "algorithm.sampler=frontier", "task=grid/pass", *TINY)[0] == 0
    )
    assert draws and all(draws)


@pytest.mark.parametrize(
    "algorithm", ["tmae", "eece", "eece_no_dp", "scout", "rnd", "ices", "smmae"]
)
def test_scoring_changes_nothing_and_does_not_depend_on_the_bulk(algorithm):
    exact = {"cache_cooperation": False} if algorithm == "eece" else {}
    trainer = train(algorithm_config(algorithm, **exact)).losses["agents"]
    sample = trainer.replay.sample(4)

    def rewards(windows):
        *_, batch = trainer.batches(Windows.from_tensordict(windows)).values()
        return batch.reward

    whole = rewards(sample)
    assert whole.std() > 0 and whole.equal(rewards(sample))
    parts = torch.cat([rewards(windows) for windows in sample.chunk(4)])
    assert_close(parts, whole, atol=1e-3 * float(whole.std()), rtol=0)


class Everything(Bonus):
    """Pays each agent its number plus the steps played, and pulls action 0's value to a goal."""

    reads = ("observation", "step", "done", "values", "next_values", "hidden", "next_hidden")
    scored_once = True

    def __init__(self, team, goal: float = 5.0):
        super().__init__(team)
        self.goal, self.batches = goal, []

    def observe(self, batch):
        self.batches.append(batch)
        agents = torch.arange(self.team.n_agents, device=batch.step.device)
        return (batch.step[:, None] + agents)[..., None]

    def penalty_inputs(self, batch):
        return torch.full_like(batch.observation[..., 0], self.goal)

    def penalty(self, outputs, inputs):
        return 100 * (outputs.values[..., 0] - inputs).square().mean(-1)


EVERYTHING = {"bonuses": {"values": part("Everything")}, "mixer": "independent"}


def test_a_bonus_sees_what_the_agents_saw_and_thought():
    played = []

    class Watch(Callback):
        def on_batch_collected(self, batch):
            with torch.no_grad():
                values, _ = self.experiment.group_policies["agents"].values(batch.reshape(-1))
            played.append((batch.reshape(-1), values))

    config = algorithm_config("qmix_plus", **EVERYTHING)
    experiment = train(config, toy("Cue", 3), "gru", callbacks=[Watch()])
    (term,) = experiment.losses["agents"].intrinsic.terms
    assert len(played) == 3 and term.bonus.team.hidden_size == 16
    for seen, (data, values) in zip(term.bonus.batches, played, strict=True):
        assert seen.observation.equal(data["agents", "observation"])
        assert seen.next_observation.equal(data["next", "agents", "observation"])
        assert seen.step.equal(seen.observation[:, 0, 1:].argmax(-1))
        assert seen.done.equal(seen.step == 2) and seen.terminated.equal(seen.done)
        assert seen.environment.equal(torch.arange(40) // 10)
        assert seen.action_mask.equal(torch.ones_like(values, dtype=torch.bool))
        assert seen.values.equal(values)
        assert seen.hidden.equal(data["agents", "memory"][..., 2:])
        assert seen.next_hidden.equal(data["next", "agents", "memory"][..., 2:])
        goes_on = (seen.step[1:] > 0) & (seen.environment.diff() == 0)
        assert_close(seen.next_values[:-1][goes_on], seen.values[1:][goes_on])


def test_a_score_for_each_agent_is_stored_once_and_reaches_that_agent():
    config = algorithm_config("qmix_plus", n_steps=1, **EVERYTHING)
    trainer = train(config, toy("Cue", 3), gamma=0.9).losses["agents"]
    windows, (term,) = trainer.replay.draw(4), trainer.intrinsic.terms
    raw = windows.rows["step"][:, :1, None] + torch.arange(2.0)
    assert windows.rows["bonus_values"][:, :1].equal(raw)
    size = trainer.learners["exploiter"].reward.bonus(trainer.stats)
    bonus = size * 10 * (1 - 0.9) * (raw - term.moments.mean) / term.moments.std
    task = 10 * windows.rows["reward"][:, :1, None]
    assert_close(trainer.batches(windows)["exploiter"].reward, task + bonus)


def test_a_penalty_moves_the_learner_that_gets_the_bonus_and_no_other():
    config = algorithm_config("vdn_plus", dual_policy=True, bonuses=EVERYTHING["bonuses"])
    experiment = train(config, toy("Forever"), lr=0.03, off_policy_n_optimizer_steps=30)
    trainer = experiment.losses["agents"]
    batches = trainer.batches(trainer.replay.draw())
    exploiter, explorer = (
        learner.update.network.values(batches[name])[0][..., 0].mean().item()
        for name, learner in trainer.learners.items()
    )
    assert explorer == pytest.approx(5, abs=0.3) and exploiter != pytest.approx(5, abs=1)


@pytest.mark.parametrize(
    ("algorithm", "kind"), [("eece", DynamicsEnsemble), ("tmae", CausalWeighting)]
)
def test_updates_go_through_the_tensordict_module_and_the_transform(algorithm, kind):
    trainer, calls = train(algorithm).losses["agents"], []
    (module,) = {module for module in trainer.modules() if isinstance(module, kind)}
    module.register_forward_hook(lambda _, inputs, output: calls.append(set(output.keys())))
    trainer.run_updates(1)
    assert calls and all(set(module.out_keys) <= keys for keys in calls)


@pytest.mark.parametrize("path", sorted(yaml_files.CONF.glob("algorithm/*")), ids=lambda p: p.stem)
def test_pythons_defaults_equal_the_yamls(path):
    family = path.stem.split("_")[0]
    config = SCHEMAS.get(family, SCHEMAS["qmix_plus"]).get_from_yaml(path.stem)
    if family == "scout":  # Its frontier serves the explorer alone, and so need not fade.
        assert vars(config.frontier).pop("half_life") is None
    described = [(FrontierSampler, vars(config.frontier)), (EpisodeRule, vars(config.wander))]
    if path.stem in (*SCHEMAS, "rnd"):
        nodes = [*config.bonuses.values(), *filter(None, [config.weighting])]
        described += [(resolve_name(node.pop("_target_")), node) for node in nodes]
    widths = {"embed": config.mixing_embed_dim, "hypernet": config.hypernet_dim}
    described.append((MonotonicMixer, widths))
    fading = Discoveries if config.shaping.schedule == "discoveries" else RewardedEpisodes
    described.append((fading, {"half_life": config.shaping.half_life}))
    if path.stem == "eece":
        models = vars(config.ensemble) | {"hidden": tuple(config.ensemble.hidden)}
        assert models.pop("lr") == Cooperation.lr
        extras = {"task_weight": config.task_weight, "cached": config.cache_cooperation}
        described += [(Cooperation, {"noise": models.pop("noise"), **extras})]
        described += [(DynamicsEnsemble, models)]
    for kind, settings in described:
        settings.pop("gains_only", None)  # Scout's departure from TMAE.
        for name in SET_BY_TMAE if family == "tmae" else ():
            settings.pop(name, None)
        parameters = inspect.signature(kind).parameters
        assert {name: parameters[name].default for name in settings} == settings, kind


@pytest.mark.parametrize("name", shipped_bonuses())
def test_a_bonus_has_the_same_defaults_in_python_and_in_each_yaml(name):
    settings = dict(BonusSettings.of(name).part)
    kind = resolve_name(settings.pop("_target_"))
    if name == "eece":  # Its class has no defaults, and algorithm/eece.yaml has the same keys.
        defaults = asdict(SCHEMAS["eece"].get_from_yaml())
    else:
        defaults = {key: p.default for key, p in inspect.signature(kind).parameters.items()}
    assert {key: defaults[key] for key in settings} == settings


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Discoveries, "fade", 0),
        (Discoveries, "fade", 1.5),
        (Discoveries, "half_life", -1),
        (RewardedEpisodes, "half_life", 0),
    ],
)
def test_a_schedule_names_a_setting_that_is_out_of_range(kind, name, value):
    with pytest.raises(UserError, match=f"schedule.{name}"):
        kind(**{name: value})
