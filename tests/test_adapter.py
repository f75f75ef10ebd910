"""The adapter takes an environment's spaces and habits as they are."""

import numpy as np
import pytest
import torch
from benchmarl.experiment import Experiment
from benchmarl.experiment.callback import Callback
from benchmarl.models import CnnConfig, DeepsetsConfig, GnnConfig, SequenceModelConfig
from support import build, evaluations, experiment_config, model_config, scalars, train, weights
from tensordict import TensorDict
from test_own_tasks import own
from torchrl.envs import EnvBase, check_env_specs

from benchmarl_explore import UserError, model_preset, presets
from benchmarl_explore.experiment import checkpoints, fitting
from benchmarl_explore.experiment.warm_start import warm_start
from benchmarl_explore.tasks.custom import CustomPettingZoo

AUTO = model_preset("custom/pettingzoo")


def make(task, envs=2):
    return task.get_env_fun(envs, False, 0, "cpu")()


def shapes(spec):
    return {key[-1]: (*leaf.shape, leaf.dtype) for key, leaf in spec.items(True, True)}


def learns(*args, **kwargs):
    experiment = build(*args, max_n_frames=40, **kwargs)
    before = weights(experiment)
    experiment.run()
    assert not weights(experiment).equal(before) and weights(experiment).isfinite().all()
    return experiment


@pytest.mark.parametrize("where", ["around", "row", "smac", "method"])
def test_masks_are_found(where):
    data = make(own("Masked", kwargs={"where": where})).reset()
    assert data["agents", "action_mask"].tolist() == [[[False, False, True]] * 2] * 2
    assert data["agents", "observation"][0, 0].nonzero().flatten().tolist() == [0, 10]


@pytest.mark.filterwarnings("ignore:Your environment should override")
def test_spaces_and_agents_may_appear_at_reset():
    assert learns("qmix_plus", own("BuiltByReset")).group_map == {"agents": ["0", "1"]}


@pytest.mark.filterwarnings("ignore:state")
@pytest.mark.parametrize("kind", ["none", "attribute", "broken", "growing"])
def test_an_unusable_state_is_left_out(kind):
    assert "state" not in make(own("Stated", kwargs={"kind": kind})).reset().keys()


def test_a_structured_state_is_named_and_a_screen_is_pooled():
    env = make(own("Stated", kwargs={"kind": "nested"}))
    assert env.state_feature_names == ["places_0", "places_1", "time"]
    assert env.rollout(3)["next", "state"][0, :, 2].tolist() == [1, 2, 3]
    state = make(own("Stated", kwargs={"kind": "screen"})).reset()["state"]
    assert state.shape == (2, 19 * 32 * 3) and np.allclose(state, 0.2)


@pytest.mark.parametrize(
    ("kwargs", "expected"),
    [
        ({}, {"observation": (2, 9, 9, 3, torch.uint8)}),
        ({"shape": [3, 9, 9]}, {"observation": (2, 9, 9, 3, torch.uint8)}),
        ({"shape": [9, 7]}, {"observation": (2, 9, 7, 1, torch.uint8)}),
        ({"shape": [280, 480, 3]}, {"observation": (2, 49, 84, 3, torch.uint8)}),
        ({"extra": True}, {"view": (2, 9, 9, 3, torch.uint8), "time": (2, 6, torch.float32)}),
    ],
)
def test_images_stay_bytes(kwargs, expected):
    env = make(task := own("Picture", kwargs=kwargs))
    check_env_specs(env)
    assert shapes(task.observation_spec(env)) == expected
    seen = env.rollout(2)["next", "agents", "observation"][:, 1]
    assert ((seen["view"] if "view" in expected else seen) == 20).all()


def before_gru(model):
    return SequenceModelConfig([model, model_config("gru")], [8])


@pytest.mark.parametrize(
    ("algorithm", "task", "model", "name"),
    [
        ("qmix", own("Picture", kwargs={"extra": True, "shape": [30, 20, 3]}), AUTO, "cnn"),
        ("mappo", own("Picture"), AUTO, "cnn"),
        ("ippo", own("Picture"), AUTO, "cnn"),
        ("qmix", own("Picture"), model_config("gru"), "gru"),
        ("qmix", own("Crowd"), AUTO, "deepsets"),
        ("qmix", own("Table"), AUTO, "mlp"),
        ("scout", own("Picture", kwargs={"extra": True}), AUTO, "cnn"),
        ("qmix", own("Picture"), before_gru(CnnConfig.get_from_yaml()), "sequencemodel"),
        ("qmix_plus", own("Picture"), model_config(), "mlp"),
        ("tmae", own("Picture"), before_gru(CnnConfig.get_from_yaml()), "sequencemodel"),
        ("eece", own("Crowd"), AUTO, "deepsets"),
        ("scout", own("Steer"), AUTO, "mlp"),
        ("scout", own("Dials", kwargs={"sizes": [10] * 12}), AUTO, "mlp"),
        ("scout", own("Dials", kwargs={"mask": [0, 1, 1, 0, 1]}), AUTO, "mlp"),
        ("qmix_plus", own("Table"), DeepsetsConfig.get_from_yaml(), "deepsets"),
        ("qmix_plus", own("Unequal", "vmas"), AUTO, "mlp"),
    ],
)
def test_observations_reach_the_model(algorithm, task, model, name):
    assert learns(algorithm, task, model).model_name == name


@pytest.mark.filterwarnings("ignore:init_from")
@pytest.mark.parametrize(("before", "after"), [(2, 3), (3, 2)])
def test_agents_that_see_images_carry_over_to_a_team_of_another_size(before, after):
    source = learns("qmix_plus", own("Party", kwargs={"size": before}), AUTO)
    task = own("Party", kwargs={"size": after})
    values = []
    for experiment in (source, build("qmix_plus", task, AUTO, 1, init_from=source.folder_name)):
        data = experiment.test_env.reset()
        data["agents", "memory"][..., 1] = 2  # A last action, whose weights come after the ids'.
        values.append(experiment.group_policies["agents"].values(data)[0][:, :2])
    torch.testing.assert_close(*values)
    with pytest.raises(UserError, match=r"same observations.* was \[.*\] and is now \["):
        build("qmix_plus", own("Picture"), AUTO, init_from=source.folder_name)


@pytest.mark.parametrize("model", ["mlp", "gru"])
def test_a_checkpoint_that_omits_its_teams_size_carries_over_too(model):
    source = learns("vdn_plus", own("Party", kwargs={"size": 2}, flatten=True), model)
    state = checkpoints.load(checkpoints.latest(source.folder_name))
    del state["team_sizes"]
    larger = build("vdn_plus", own("Party", kwargs={"size": 3}, flatten=True), model, 1)
    with pytest.warns(UserWarning, match="new agents' ids"):
        warm_start(larger, state)
    values = (e.group_policies["agents"].values(e.test_env.reset())[0] for e in (source, larger))
    torch.testing.assert_close(*(each[:, :2] for each in values))


@pytest.mark.parametrize(
    ("first", "second", "left"), [("vdn", "qmix", "mixer"), ("mappo", "mappo", "critic")]
)
def test_a_stock_algorithms_agents_carry_over_without_its_discount(first, second, left):
    source = learns(first, own("Party", kwargs={"size": 2}), AUTO, gamma=0.5)
    task = own("Party", kwargs={"size": 3})
    with pytest.warns(UserWarning, match=f"afresh in the {left} network.$"):
        copy = build(second, task, AUTO, 1, gamma=0.75, init_from=source.folder_name)
    torch.testing.assert_close(*(list(e.policy.parameters()) for e in (source, copy)))
    assert copy.losses["agents"].value_estimator.gamma == 0.75


def test_a_graph_network_finds_the_entries_of_a_dictionary():
    pytest.importorskip("torch_geometric")
    model = GnnConfig.get_from_yaml()
    model.position_key, model.pos_features, model.gnn_kwargs = "position", 2, {}
    for algorithm in ("qmix", "scout"):
        assert "position" in shapes(learns(algorithm, own("Crowd"), model).observation_spec)


def test_the_default_model_works_in_benchmarls_own_experiment():
    experiment = learns("qmix", own("Picture"), AUTO, host=Experiment, evaluation=False)
    assert experiment.max_steps == 1000  # Its evaluation plays every one of them.


def test_benchmarls_own_experiment_never_cuts_an_episode_silently():
    assert build("qmix", own("Late", kwargs={"length": 1200}), host=Experiment).max_steps == 2400
    with pytest.raises(UserError, match="has not ended after 1,000 steps"):
        build("qmix", own("Clock", "torchrl", {"length": 1200}), host=Experiment).evaluate()


def test_a_set_is_padded_and_unequal_vmas_agents_too():
    things = make(own("Crowd", max_items=6)).rollout(2)["next", "agents", "observation", "things"]
    assert things[0, 1, 0, :, 2].tolist() == [1, 1, 0, 0, 0, 0]
    seen = make(own("Unequal", "vmas")).reset()["agents", "observation"]
    assert seen[0].tolist() == [[1, 1, 1], [1, 0, 0]]


def test_a_config_stored_without_the_newer_settings_reads_flat_vectors_and_joint_actions():
    def stored(name, **kwargs):
        config = {"factory": f"habits:{name}", "kwargs": kwargs, "max_steps": 9, "groups": "one"}
        return CustomPettingZoo("PETTINGZOO", config)

    task = stored("Picture", shape=[100, 9, 3], extra=True)
    seen = make(task).rollout(1)["next", "agents", "observation"]
    assert seen.dtype == torch.float32 and seen[0, 0, 0].tolist() == [10] * 2700 + [
        0,
        1,
        0,
        0,
        0,
        0,
    ]
    assert make(stored("Stated", kind="screen")).reset()["state"].shape == (2, 280 * 480 * 3)
    env = make(task := stored("Dials"))
    assert task.action_factors(env) == {} and env.reset()["agents", "action_mask"].shape[-1] == 6


def test_the_presets_sizes_follow_from_the_frame_unless_they_are_given():
    def fitted(task, **given):
        names = ["off_policy_memory_size", "evaluation_episodes"]
        config = experiment_config(**dict.fromkeys(names, -1) | given)
        config = fitting.fit(task, build().algorithm_config, AUTO, None, config)[-1]
        return [getattr(config, name) for name in names]

    usual = presets.experiment_preset("custom/pettingzoo")
    assert fitted(own("Walk")) == [usual.off_policy_memory_size, usual.evaluation_episodes]
    screens = own("Picture", kwargs={"shape": [280, 480, 3]})
    assert fitted(screens) == [40_000, usual.evaluation_episodes // 4]
    assert fitted(screens, evaluation_episodes=32)[1] == 32


def test_a_cue_on_a_large_offset_survives_float32():
    after = make(own("Distant")).rollout(3)["next"][0]
    assert after["agents", "observation"][:, 0].diff(dim=0).tolist() == [[-1, 0], [0, 0]]
    assert after["agents", "observation"][0, 0, 1] == np.float32(0.1)
    assert after["state"].diff(dim=0).tolist() == [[1], [1]]


@pytest.mark.parametrize("algorithm", ["mappo", "masac"])
def test_box_actions(algorithm):
    spec = learns(algorithm, own("Steer", kwargs={"alike": True})).action_spec["agents", "action"]
    assert spec.low.tolist() == [[-2, -2]] * 2 and spec.high.tolist() == [[3, 3]] * 2


def test_unlike_boxes_are_scaled_to_one():
    data = TensorDict({"agents": {"action": torch.tensor([[-1.0, 1], [0, 1]])}})
    actions = own("Steer").converter().actions(data)
    assert actions["a"].tolist() == [[-2], [3]] and actions["b"].tolist() == [0.5]


def test_many_choices_are_one_index_with_no_joint_mask():
    env = make(task := own("Dials", kwargs={"sizes": [10] * 12}))
    assert task.action_factors(env) == {"agents": [10] * 12} and task.action_mask_spec(env) is None
    env.step(env.reset().set(("agents", "action"), torch.full((2, 2), 123456789012)))
    assert env.simulators[0].last.tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2]


@pytest.mark.parametrize("mask", [[[0, 1], [1, 0, 1]], [0, 1, 1, 0, 1], [0, 0, 0, 1, 0, 1]])
def test_masks_of_several_choices(mask):
    legal = make(own("Dials", kwargs={"mask": mask})).reset()["agents", "action_mask"]
    assert legal[0, 0].tolist() == [0, 0, 0, 1, 0, 1]


@pytest.mark.parametrize(("reward", "expected"), [([1.0, 2.0], 9), (2.0, 6)])
def test_a_gymnasium_team_is_paid_the_sum(reward, expected):
    experiment = learns("qmix_plus", own("Tuples", "gymnasium", {"reward": reward}))
    last = evaluations(experiment.folder_name)[-1]
    assert last["return"] == [expected] * 2 and last["success"] == [1, 1]
    assert scalars(experiment.folder_name)["eval_info_time_final"] == [(0, 3)]


def test_numbers_in_info_are_logged_and_reach_callbacks():
    class Watch(Callback):
        def on_batch_collected(self, batch):
            self.times = batch["next", "info", "time"][0, :5, 0].tolist()

    watch = Watch()
    logged = scalars(train("qmix", own("Counters"), callbacks=[watch]).folder_name)
    assert watch.times == [1, 2, 3, 4, 5]
    expected = {"time": 3, "time_final": 5, "stage_late": 0.4, "keys_held": 1}
    for phase in ("collection", "eval"):
        for name, value in expected.items():
            assert logged[f"{phase}_info_{name}"][-1][1] == pytest.approx(value)


def test_an_environment_is_asked_for_pictures():
    build("qmix", own("Drawn")).play(0, frames := [])
    assert [frame[0, 0, 0] for frame in frames] == [0, 40, 80, 120, 160, 200]
    with pytest.raises(UserError, match=r"render\(\) must return"):
        train("qmix", own("Walk"), render=True)


def test_a_screen_that_stays_black_without_a_render_mode_gets_one():
    assert (make(own("DrawnView")).rollout(2)["next", "agents", "observation"][:, 1] == 80).all()


@pytest.mark.parametrize("name", ["Counters", "Crowd", "Steer"])
def test_the_fast_step_equals_torchrls_and_the_converter(name):
    task = own(name)
    fast, slow, raw, converter = make(task), make(task), task.simulator(), task.converter()
    ours, theirs, start = fast.reset(), slow.reset(), raw.reset()
    for _ in range(7):
        seen = converter.observe(*start)
        assert (seen == ours[0].select(*seen.keys(True, True))).all()
        action = fast.full_action_spec.rand()
        step, ours = fast.step_and_maybe_reset(ours.update(action))
        expected, theirs = EnvBase.step_and_maybe_reset(slow, theirs.update(action))
        for a, b in ((step["next"], expected["next"]), (ours, theirs.exclude(*slow.action_keys))):
            torch.testing.assert_close(a.to_dict(), b.to_dict(), equal_nan=True)
        result = raw.step(converter.actions(action[0]))
        start = (result[0], result[4]) if raw.agents else raw.reset()
