"""CDS, EMC and FoX. Each ``AUTHORS`` entry is from their code on the same tensors and weights.

That code is lich14/CDS at ad8b32e, kikojay/EMC at ff0b6d0 and hyeon1996/FoX at e3b92cb, with
these departures of docs/baselines.md. CDS: the mean policy is over the agents' heads. EMC: a state
is indexed as it is added. FoX: the decoders have no sigmoid, the partners' latents are their own,
and the gradient is that of ``encoder_loss`` with the formation's error summed.
"""

import math
from dataclasses import replace

import pytest
import torch
from benchmarl.experiment import Experiment
from benchmarl.models import SequenceModelConfig
from support import (
    algorithm_config,
    build,
    fill,
    learn,
    model_config,
    task_of,
    toy,
    train,
    wave,
    weights,
)
from torch import nn
from torch.testing import assert_close

from benchmarl_explore import Team, Transitions, UnitsConfig, UserError, open_run, with_bonus
from benchmarl_explore.bonuses import (
    EpisodicMemory,
    FormationAwareness,
    FormationCount,
    Identity,
    LearnerOutputs,
)
from benchmarl_explore.bonuses.intrinsic import Term
from benchmarl_explore.bonuses.models.table import Table, fingerprints
from benchmarl_explore.data.actions import Factored
from benchmarl_explore.experiment.export import export_policies
from benchmarl_explore.networks import SumMixer
from benchmarl_explore.networks.agents import Agents, Core, Perceptron
from benchmarl_explore.objectives.compilation import has_compiler, trace, worth_compiling
from benchmarl_explore.objectives.extrinsic import PredictedTeam, PredictingUpdate
from benchmarl_explore.objectives.td_loss import TDBatch, TeamNetwork
from benchmarl_explore.objectives.update import Optimizer, Update
from benchmarl_explore.schedules import Stepwise

AUTHORS = {
    "cds bonus": [0.27252, 2.55277, -0.84635, 3.92682, 1.01374, 0.87771, 4.79836],
    "cds loss": [1.56466],
    "emc curiosity": [6.06861, 5.39574, 5.52601, 6.71511],
    "emc memory": [2.358, 2.62, 1.8, -2.0, 0.0, 0.0],
    "fox formation": [3.1, 2.6, 383.0, 511.0, 3.2, 2.6, 256.0, 0.0, 3.2, 3.1, 255.0, 128.0, 2,
        1, 2, 0, 1, 0],
    "fox awareness": [56.85964, 79.64948, 56.81433, 92.87793, 72.15493, 52.8884],
    "fox gradient": [2.87024, 6.05705, -0.61272, 1.28279, 12.27672, -2.36253, -13.80824,
        9.57087],
}  # fmt: skip
TEAM = Team(3, 4, ["x"], observation_size=2, embedding_size=5, gamma=0.9)
SMALL = {"identity": {"hidden": 8}, "awareness": {"hidden": 8, "latent": 4}}


def small(name, **changes):
    config = algorithm_config(name, model_batch_size=16, **changes)
    for key in config.bonuses.keys() & SMALL.keys():
        config.bonuses[key] |= SMALL[key]
    return config


def agrees(name, *tensors):
    ours = torch.cat([tensor.detach().flatten().float() for tensor in tensors]).tolist()
    assert ours == pytest.approx(AUTHORS[name], rel=1e-4, abs=1e-4)


def fit(bonus, batch, steps):
    bonus.lr = 0.01
    term = Term("bonus", bonus)
    bonus.observe(batch)
    for _ in range(steps):
        term.learn(batch, batch.size)


def recurrent_agents():
    encoder = nn.Sequential(nn.Linear(6, 5), nn.ReLU())
    return Agents(encoder, Core([nn.GRUCell(5, 5)]), Perceptron(nn.Linear(5, 4)), 4, 5)


def episode():
    """Three steps of three agents, whose inputs are an observation and the last action."""
    observation, action = wave(1, 4, 3, 2), torch.tensor([[[0, 1, 3], [2, 2, 0], [1, 3, 1]]])
    last = torch.cat([torch.zeros(1, 1, 3, 4), torch.eye(4)[action]], 1)
    inputs, state = torch.cat([observation, last], -1), torch.zeros(1, 3, 1)
    reward, discount = torch.tensor([0.5, 0, 1]).view(1, 3, 1), torch.tensor([[0.9, 0.9, 0]])
    first, ones = torch.arange(4).view(1, 4) == 0, torch.ones(1, 3)
    steps = action, reward, discount, ones.bool(), ones, torch.tensor(torch.inf)
    return TDBatch((inputs,), (), first, state, state, None, None, *steps)


def own_weights(update):
    return dict(update.network.named_parameters())


def identity_case():
    bonus = fill(Identity(replace(TEAM, hidden_size=5), value_scale=1, l1=0.1, hidden=8))
    bonus.scaler.update(torch.tensor([[-0.5, -0.5], [0.5, 0.5]]))
    batch = Transitions(
        observation=wave(2, 3, 2),
        next_observation=wave(2, 3, 2, phase=1),
        action=torch.tensor([[0, 1, 3], [2, 2, 0]]),
        hidden=wave(2, 3, 5, phase=2),
        embedding=wave(2, 1, 5, phase=3).expand(2, 3, 5),
        shared_values=wave(2, 1, 4, phase=4).expand(2, 3, 4),
    )
    agents = fill(recurrent_agents())
    agents.add_head(*bonus.heads()[0])
    return bonus, batch, Update(TeamNetwork(agents, SumMixer(3, 4, 1)), Optimizer(0, 0), 0, True)


def test_cds_gives_its_authors_bonus_and_losses():
    bonus, batch, update = identity_case()
    agrees("cds bonus", bonus.score(batch), bonus.loss(batch))
    agrees("cds loss", update.loss(own_weights(update), own_weights(update), episode())[0])


def test_cds_pays_for_observations_that_tell_the_agents_apart():
    def score(drift):
        observation, action = torch.rand(64, 3, 2), torch.randint(4, (64, 3))
        batch = Transitions(
            observation=observation,
            action=action,
            next_observation=observation + drift.view(-1, 1),
            embedding=torch.zeros(64, 3, 5),
            shared_values=torch.zeros(64, 3, 4),
        )
        fit(bonus := Identity(TEAM, beta1=1, beta2=0, hidden=16), batch, 120)
        return bonus.score(batch).mean()

    assert score(torch.tensor([-1.0, 0, 1])) > 0.1 and score(torch.ones(3)).abs() < 0.03


def test_cds_pays_for_actions_that_tell_the_agents_apart_and_ignores_padding():
    bonus = Identity(replace(TEAM, actions=Factored([3, 2])), beta1=1)
    batch = Transitions(embedding=torch.zeros(1, 3, 5), shared_values=torch.zeros(1, 3, 6))
    bias = bonus.own.bias.data.zero_()
    bias[0, 5] = 9  # The second head has no third choice.
    assert_close(bonus.divergence(batch), torch.zeros(1, 3))
    bias[:, :3] = 9 * torch.eye(3)
    assert_close(bonus.divergence(batch), torch.full((1, 3), math.log(3)))


@pytest.mark.parametrize("name", ["cds", "fox"])
def test_own_heads_give_roles_to_agents_that_see_the_same(name):
    config = small(name, last_action=False)
    assert not config.agent_id and learn(config, toy("Roles"), frames=1280) == 1


def curiosity_case():
    network = fill(PredictedTeam(recurrent_agents(), SumMixer(3, 4, 1), recurrent_agents()))
    return PredictingUpdate(network, Optimizer(0, 0), 0, True)


def test_emc_gives_its_authors_curiosity_and_loss():
    update, batch = curiosity_case(), episode()
    both = own_weights(update), own_weights(update)
    error = update.value_error(*both, batch.inputs, batch.first)
    agrees("emc curiosity", error[:, 1:].mean(-1), update.loss(*both, batch)[0])


def test_emcs_curiosity_fades_on_the_states_that_it_has_seen():
    trainer = train("emc", toy("Corridor", length=50), lr=0.01).losses["agents"]
    side, windows = trainer.learners["extrinsic"], trainer.replay.draw()
    before = side.value_error(windows, 1).mean()
    trainer.run_updates(100)
    after = side.value_error(windows, 1).mean()
    fields = {**windows.rows.fields, "observation": windows.rows.fields["observation"] + 10}
    far = side.value_error(windows._replace(rows=replace(windows.rows, fields=fields)), 1).mean()
    assert after < before / 3 and far > 5 * after
    batches = trainer.batches(windows)
    assert batches["exploiter"].reward.min() > 0 and not batches["extrinsic"].reward.any()


def walk(memory, environment, first_step, states, rewards, done):
    states, steps = torch.tensor(states).float().unsqueeze(1), torch.arange(len(rewards))
    batch = Transitions(
        state=states[:-1],
        next_state=states[1:],
        reward=torch.tensor(rewards).float(),
        step=first_step + steps,
        done=(steps == steps[-1]) & done,
        environment=torch.full_like(steps, environment),
    )
    memory.observe(batch)


def test_emc_remembers_the_best_return_of_finished_episodes_as_its_authors_do():
    memory = EpisodicMemory(TEAM)
    walk(memory, 1, 0, [0, 1, 2], [0, 1], False)
    walk(memory, 0, 0, [7, 8], [9], False)  # A resumed simulator starts again without an end.
    walk(memory, 0, 0, [0, 2, 3, 4], [0, -1, -2], True)
    walk(memory, 1, 2, [2, 1, 5], [0, 2], True)
    walk(memory, 1, 0, [6, 0], [9], False)
    states = torch.arange(9.0).unsqueeze(1)
    best = memory.best(fingerprints(states))
    agrees("emc memory", best[:6])
    assert best[6:].isneginf().all() and len(memory.waiting[0]) == 1

    batch = Transitions(reward=torch.ones(9), next_state=states, terminated=torch.arange(9) == 2)
    value = torch.zeros(9, 1, requires_grad=True)
    penalty = memory.penalty(LearnerOutputs(None, None, value), memory.penalty_inputs(batch))
    targets = torch.cat([1 + 0.9 * best[:6], torch.zeros(3)]).masked_fill(batch.terminated, 1)
    assert_close(penalty, 0.1 * targets**2)
    assert_close(torch.autograd.grad(penalty.sum(), value)[0].flatten(), -0.2 * targets)


def test_emcs_memory_is_in_the_learners_units():
    trainer = train("emc", toy("Match", prize=300.0)).losses["agents"]
    (targets,) = trainer.batches(trainer.replay.draw(8))["exploiter"].penalty_inputs
    assert targets.unique().tolist() == [0, 10]
    assert [Stepwise(0.5, n)(trainer.stats) for n in (121, 120, 50)] == [1, 0.5, 0.25]


def test_a_table_drops_what_was_written_longest_ago():
    table = Table("sum", 4)
    for keys in ([5, -3, 5], [9, 0], [5, 2]):
        table.write(torch.tensor(keys), torch.ones(len(keys)))
    assert table(torch.tensor([5, -3, 9, 0, 2, 7])).tolist() == [3, 0, 1, 1, 1, 0]


def awareness_case():
    bonus = fill(FormationAwareness(TEAM, hidden=8, latent=64))
    return bonus, 2 * wave(2, 3, 2), wave(2, 3, 5, phase=1)


def test_fox_gives_its_authors_formations_awareness_and_loss(monkeypatch):
    monkeypatch.setattr(torch, "randn", lambda *shape, device: wave(*shape))
    monkeypatch.setattr(torch, "randn_like", lambda x: wave(*x.shape, phase=1))
    bonus, observation, embedding = awareness_case()
    bonus.formations.projection = wave(9, 2).abs()
    formation, partners = bonus.formations(observation)
    agrees("fox formation", formation[0], partners[0])
    model, target = bonus.model, formation / 1000
    agrees("fox awareness", model.awareness(model.encode(embedding, 1)[0], partners, target)[0])
    loss = model.loss(embedding, partners, target)
    agrees("fox gradient", torch.autograd.grad(loss, model.encoder[0].bias)[0])


def test_fox_counts_a_formation_as_one_wherever_it_stands():
    bonus, shape = FormationCount(TEAM), torch.tensor([[0.0, 0], [1, 0], [0, 3]])
    batch = Transitions(next_observation=torch.stack([shape, shape + 5, 2 * shape, shape - 1]))
    for visits in ([1, 2, 1, 3], [4, 5, 2, 6]):
        assert_close(bonus.observe(batch).flatten(), torch.tensor(visits) ** -0.5 - 1)


def test_fox_pays_most_where_the_agents_can_tell_the_formation():
    spread = torch.randint(2, (64, 1, 1)).float()
    observation = (1 + spread) * torch.tensor([[0.0, 0], [1, 0], [0, 3]])
    batch = Transitions(next_observation=observation, next_embedding=spread.expand(64, 3, 5))
    fit(bonus := FormationAwareness(TEAM, hidden=16, latent=2), batch, 120)
    bonus.observe(batch)
    aware = bonus.score(batch)
    misled = bonus.score(batch._replace(next_embedding=1 - batch.next_embedding))
    assert aware.max() <= 0 and misled.mean() < 1.3 * aware.mean()


def test_foxs_head_reads_the_encoder_that_only_the_bonus_trains():
    trainer = train(small("fox"), toy("Cue")).losses["agents"]
    bonus, learner = trainer.intrinsic.terms[1].bonus, trainer.learners["exploiter"]
    trained = bonus.model.encoder[0].weight, bonus.from_latent.values.weight
    before = [weight.clone() for weight in trained]
    trainer.run_updates(2)
    assert trained[0].equal(before[0]) and not trained[1].equal(before[1])
    trainer._update_bonuses(trainer.intrinsic)
    online = learner.update.unflatten(learner.state.online)["agents.added.1.layers.0.weight"]
    assert online.equal(trained[0]) and not online.equal(before[0])


CASES = {
    "masks": lambda: (toy("Ragged"), "gru", {}),
    "continuous": lambda: (toy("Aim"), "mlp", {"host": Experiment}),
    "factored": lambda: (toy("Dials"), SequenceModelConfig([model_config()] * 2, [4]), {}),
    "units": lambda: (toy("Cue", 3), UnitsConfig(1, 1, 4, 4), {}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", ["cds", "emc", "fox"])
def test_each_trains_on_any_actions_and_model_and_its_update_can_be_traced(name, case):
    task, model, settings = CASES[case]()
    config = small(name, **{"sequence_steps": 5} if model == "gru" else {})
    config.continuous_actions = case == "continuous"
    trainer = train(config, task, model, max_n_frames=80, **settings).losses["agents"]
    batches = trainer.batches(trainer.replay.draw())
    for role, learner in trainer.learners.items():
        assert learner.state.online.isfinite().all() and learner.state.gradient_mean.any()
        if case == "masks":
            assert worth_compiling(learner.update, 1e6) == has_compiler()
            function, tensors = learner.flat_update(batches[role])
            inputs = [*learner.state, learner.update.optimizer.rates(0, 1)[0], *tensors]
            with torch.no_grad():
                assert_close(trace(function, inputs)(*inputs), list(function(*inputs)))


@pytest.mark.parametrize(("name", "model"), [("cds", "gru"), ("emc", "gru"), ("fox", "mlp")])
def test_each_resumes_exactly_with_several_groups_and_exports(name, model, tmp_path):
    def run(frames):
        task = task_of("vmas/simple_tag", num_good_agents=2, num_adversaries=2)
        return train(small(name), task, model, max_n_frames=frames)

    resumed = open_run(run(40).folder_name, {"max_n_frames": 80})
    resumed.run()
    assert len(resumed.losses) == 2 and weights(resumed).equal(weights(run(80)))
    if name == "fox":
        assert all(path.is_file() for path in export_policies(resumed, tmp_path))


def test_what_they_cannot_do_is_refused():
    for name in ("cds", "fox"):
        with pytest.raises(UserError, match="share_policy_params=true"):
            build(name, share_policy_params=False)
    with pytest.raises(UserError, match="two agents"):
        FormationCount(replace(TEAM, n_agents=1))
    with pytest.raises(UserError, match="needs whole episodes"):
        build(algorithm_config("emc", sampler="frontier"), model="gru")
    for part in ("Identity", "ValueCuriosity", "EpisodicMemory"):
        bonus = {"_target_": f"benchmarl_explore.bonuses.{part}"}
        with pytest.raises(UserError, match="one of this package's algorithms"):
            build(with_bonus(algorithm_config("qmix"), bonus))
