"""The update against plain autograd and Adam, and its fitness for tracing and compiling."""

from contextlib import closing
from copy import deepcopy

import pytest
import torch
from benchmarl.experiment import Callback, Experiment
from support import algorithm_config, build, scalars, toy, train, weights
from tensordict import TensorDict
from torch.nn.utils import parameters_to_vector
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarl_explore import UserError, open_run, run_folder
from benchmarl_explore.bonuses import LearnerOutputs
from benchmarl_explore.experiment.progress import Progress
from benchmarl_explore.objectives import compilation
from benchmarl_explore.objectives.compilation import compile_function, has_compiler, trace
from benchmarl_explore.objectives.td_loss import td_loss, td_targets
from benchmarl_explore.replay import Windows

needs_compiler = pytest.mark.skipif(not has_compiler(), reason="no C++ compiler")


@pytest.mark.parametrize(
    ("model", "clip_norm", "soft", "adam"),
    [
        ("mlp", True, True, {}),
        ("mlp", False, False, {"weight_decay": 0.1, "betas": [0.5, 0.6], "amsgrad": True}),
        ("gru", True, False, {"weight_decay": 0.5, "decoupled_weight_decay": True}),
        ("gru", False, True, {}),
        ("lstm", True, True, {"betas": [0.5, 0.6], "amsgrad": True}),
    ],
)
def test_a_bulk_of_updates_equals_autograd_and_adam(model, clip_norm, soft, adam):
    targets = {"soft_target_update": soft, "polyak_tau": 0.1, "hard_target_update_frequency": 4}
    clipping = {"clip_grad_val": 0.01, "clip_grad_norm": clip_norm}
    experiment = build(
        "qmix_plus", toy("Ragged"), model, lr=0.01, adam_extra_kwargs=adam, **targets, **clipping
    )
    trainer, samples = experiment.losses["agents"], []
    trainer.observe(experiment.collector.collect(20, 0), experiment.group_policies["agents"])
    learner = trainer.learners["exploiter"]
    online, target = (deepcopy(learner.update.network) for _ in range(2))
    optimizer = torch.optim.Adam(online.parameters(), 0.01, eps=experiment.config.adam_eps, **adam)
    clip = torch.nn.utils.clip_grad_norm_ if clip_norm else torch.nn.utils.clip_grad_value_
    log = trainer.run_updates(6, samples.append)
    for made, (sample, logged) in enumerate(zip(samples, log["loss"], strict=True), 1):
        batch = trainer.batches(Windows.from_tensordict(sample))["exploiter"]
        values, *_ = online.values(batch)
        team_value = online.mix(values, batch.action, batch.mask, batch.state)
        returns = td_targets(target, batch, online.next_values(batch), 0.6)
        loss, _ = td_loss(LearnerOutputs(values, batch.action, team_value), returns, batch)
        optimizer.zero_grad()
        loss.backward()
        clip(online.parameters(), 0.01)
        optimizer.step()
        for old, new in zip(target.parameters(), online.parameters(), strict=True):
            old.data.lerp_(new.data, 0.1 if soft else float(made % 4 == 0))
        assert_close(logged, loss.detach(), atol=1e-5, rtol=1e-4)
    for vector, network in ((learner.state.online, online), (learner.state.target, target)):
        assert_close(vector, parameters_to_vector(network.parameters()), atol=5e-5, rtol=0)


@pytest.mark.parametrize("model", ["mlp", "gru"])
def test_both_experiments_make_the_same_update(model):
    ours = train("eece", toy("Ragged"), model)
    stock = build("eece", toy("Ragged"), model, host=Experiment)
    stock.losses["agents"].load_state_dict(deepcopy(ours.losses["agents"].state_dict()))
    stock.replay_buffers["agents"].load_state_dict(ours.replay_buffers["agents"].state_dict())
    stock.losses["agents"].intrinsic.weights = ours.losses["agents"].intrinsic.weights
    before = weights(ours)
    for _ in range(3):
        generator = torch.get_rng_state()
        ours.losses["agents"].run_updates(1)
        torch.set_rng_state(generator)
        stock._optimizer_loop("agents")
    stock.close()
    assert weights(stock).equal(weights(ours)) and not weights(ours).equal(before)


class NoWaiting(TorchDispatchMode):
    """Fails on an operation that reads a value on the host or has a data-dependent shape."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(
            operation.tags
        ), operation
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("model", ["mlp", "gru", "lstm"])
def test_an_update_is_pure_never_waits_and_its_trace_holds_for_other_batches(model):
    config = algorithm_config("eece", **{} if model == "mlp" else {"sequence_steps": 5})
    experiment = train(config, toy("Ragged", 5), model)
    trainer = experiment.losses["agents"]
    first, second = (trainer.batches(trainer.replay.draw()) for _ in range(2))
    for name, learner in trainer.learners.items():
        function, tensors = learner.flat_update(first[name])
        inputs = [*learner.state, learner.update.optimizer.rates(learner.updates, 1)[0], *tensors]
        before = deepcopy(inputs), weights(experiment)
        with torch.no_grad():
            with NoWaiting():
                state = function(*inputs)
            assert_close((inputs, weights(experiment)), before, atol=0, rtol=0)
            assert not state[0].equal(inputs[0])
            others = [*state[: len(learner.state)], *inputs[len(learner.state) : -len(tensors)]]
            others += learner.flat_update(second[name])[1]
            assert_close(trace(function, inputs)(*others), list(function(*others)))


@pytest.mark.parametrize(("name", "model"), [("eece", "mlp"), ("cds", "gru"), ("ices", "mlp")])
def test_a_model_scores_each_drawn_step_once_and_as_it_would_all_together(name, model, monkeypatch):
    trainer = train(algorithm_config(name), toy("Ragged", 5), model).losses["agents"]
    windows, intrinsic = trainer.replay.draw(20), trainer.intrinsic
    steps = windows.valid.shape[1] - 1
    valid, sizes = windows.valid[:, :steps], []
    monkeypatch.setattr("benchmarl_explore.objectives.trainer.SCORED_ON_CPU", 14)
    together = intrinsic(*trainer._bonus_inputs(intrinsic, windows, steps))[valid.flatten()]
    intrinsic.register_forward_hook(lambda module, inputs, bonus: sizes.append(len(bonus)))
    assert_close(trainer._bonus(intrinsic, windows, steps)[valid], together, atol=1e-4, rtol=1e-4)
    assert together.std() > 1e-3 and len(sizes) > 1 and (model == "gru" or not valid.all())
    assert sum(sizes) == len(set(windows.rows.index[:, :steps][valid].tolist())) < valid.sum()


@needs_compiler
@pytest.mark.parametrize("model", ["mlp", "gru"])
def test_a_compiled_run_agrees_with_an_eager_one_and_resumes_exactly(model):
    def run(compiled, frames):
        config = algorithm_config("tmae", compile=compiled)
        config.shaping.schedule = "rewarded_episodes"  # The default follows the run's length.
        return train(config, model=model, max_n_frames=frames)

    compiled, eager = run(True, 120), run(False, 120)
    assert compiled.algorithm.compiled and not eager.algorithm.compiled
    assert_close(weights(compiled), weights(eager), atol=1e-4, rtol=0)
    # The grid has paid nothing, so the bonus is the only reward that they agree on.
    trainer = compiled.losses["agents"]
    windows = trainer.replay.draw(4)
    assert not windows.rows["reward"].any() and trainer.batches(windows)["exploiter"].reward.any()
    assert weights(run(True, 120)).equal(weights(compiled))
    resumed = open_run(run(True, 80).folder_name, {"max_n_frames": 120})
    resumed.run()
    assert resumed.algorithm.compiled and weights(resumed).equal(weights(compiled))


@needs_compiler
@pytest.mark.parametrize(
    ("planned", "changed", "compiled"), [(10**8, 120, True), (120, 10**8, False)]
)
def test_the_choice_to_compile_follows_the_length_is_recorded_and_is_kept_on_resume(
    planned, changed, compiled
):
    def choices(experiment):
        return experiment.algorithm.compiled, run_folder.read_record(folder)["compiled"]

    with closing(build(max_n_frames=planned)) as first:
        folder = first.folder_name
        first._save_experiment()
        assert choices(first) == (compiled, compiled)
    assert choices(open_run(folder, {"max_n_frames": changed})) == (compiled, compiled)


@needs_compiler
def test_a_function_is_compiled_once_for_all_jobs_and_the_bar_says_so(monkeypatch, tmp_path):
    # Only our own cache starts empty, so that Inductor need not prepare its headers again.
    monkeypatch.setattr(compilation, "Path", lambda cache, *names: tmp_path.joinpath(*names))
    for says in ("compiling the update", None):
        with Progress("job", 0, 1, shown=True) as bar:
            double = compile_function(lambda x: [2 * x], [torch.zeros(2)])
            assert bar.postfix == says
        assert double(torch.ones(2))[0].tolist() == [2, 2]


def test_without_a_compiler_the_update_is_eager(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert not build(max_n_frames=10**8).algorithm.compiled
    with pytest.raises(UserError, match=r"algorithm\.compile.*C\+\+ compiler"):
        build(algorithm_config("qmix_plus", compile=True))


def test_callbacks_still_see_every_update():
    class Sizes(Callback):
        def on_train_step(self, batch, group):
            return TensorDict({"windows": torch.tensor(float(len(batch)))}, [])

    logs = scalars(train(callbacks=[Sizes()]).folder_name)
    assert [value for _, value in logs["train_agents_windows"]] == [16] * 3


@pytest.mark.filterwarnings("ignore:.*CudaGraphModule.*")
@pytest.mark.parametrize("model", ["mlp", "gru"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_the_cuda_graph_option_changes_no_result(device, model):
    devices = dict.fromkeys(("train_device", "buffer_device", "sampling_device"), device)
    runs = [
        train(algorithm_config("eece", cuda_graph=on), model=model, **devices)
        for on in (True, False)
    ]
    assert_close(*map(weights, runs))
    assert_close(*(torch.tensor(scalars(run.folder_name)["train_agents_loss"]) for run in runs))
