"""The bulk update path against the plain loss module, and its fitness for a CUDA graph."""

from copy import deepcopy

import pytest
import torch
from benchmarl.experiment import Callback
from support import algorithm_config, scalars, toy, train, weights
from tensordict import TensorDict
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarl_explore.objectives.team_q import Lesson


@pytest.mark.parametrize("model", ["mlp", "gru"])
@pytest.mark.parametrize("clip_norm", [True, False])
def test_a_round_equals_one_plain_update_after_another(model, clip_norm):
    experiment = train(
        "qmix_plus", toy("Ragged"), model, clip_grad_val=0.01, clip_grad_norm=clip_norm
    )
    rounds = experiment.rounds["agents"]
    rounds.steps[0].optimizer.state.clear()
    plain = deepcopy(rounds.loss)
    online = plain.exploiter.online_parameters()
    optimizer = torch.optim.Adam(online, experiment.config.lr, eps=experiment.config.adam_eps)
    batches = []
    log = rounds(4, batches.append)
    clip = torch.nn.utils.clip_grad_norm_ if clip_norm else torch.nn.utils.clip_grad_value_
    for windows, logged in zip(batches, log["loss"], strict=True):
        optimizer.zero_grad()
        (loss := plain(windows)["loss"]).backward()
        clip(online, 0.01)
        optimizer.step()
        for target, source in zip(plain.exploiter.target_parameters(), online, strict=True):
            target.lerp_(source.detach(), experiment.config.polyak_tau)
        assert_close(logged, loss.detach())
    assert_close(list(rounds.loss.parameters()), list(plain.parameters()))


class NoWaiting(TorchDispatchMode):
    """Fails on an operation that reads a value on the host or has a data-dependent shape."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(
            operation.tags
        ), operation
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("model", ["mlp", "gru"])
def test_an_update_never_waits_and_its_recording_holds_for_other_batches(model):
    rounds = train("eece", toy("Ragged"), model).rounds["agents"]
    batches = (rounds.loss.lessons(rounds.replay.sample()) for _ in range(2))
    for step, first, second in zip(rounds.steps, *batches, strict=True):
        with NoWaiting():
            step.update(*first)
        recorded = make_fx(lambda *fields, step=step: step.loss.learn(Lesson(*fields)))
        with torch.no_grad():
            assert_close(recorded(*first)(*second), step.loss.learn(second))


@pytest.mark.filterwarnings("ignore:.*CudaGraphModule.*")
@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
def test_the_cuda_graph_option_changes_no_result(device):
    devices = dict.fromkeys(("train_device", "buffer_device", "sampling_device"), device)
    runs = (
        train(algorithm_config("eece", cuda_graph=on), model="gru", **devices)
        for on in (True, False)
    )
    assert_close(*map(weights, runs))


def test_compiling_changes_no_result():
    runs = (train(algorithm_config("vdn_plus", compile=on)) for on in (True, False))
    assert_close(*map(weights, runs), atol=1e-4, rtol=0)


def test_callbacks_still_see_every_update():
    class Sizes(Callback):
        def on_train_step(self, batch, group):
            return TensorDict({"windows": torch.tensor(float(len(batch)))}, [])

    logs = scalars(train(callbacks=[Sizes()]).folder_name)
    assert [value for _, value in logs["train_agents_windows"]] == [16] * 3
