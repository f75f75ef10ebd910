"""Every private name of BenchMARL, TorchRL and Hydra that this package calls or overrides.

A release of theirs may change any of them without notice. The test that fails then has its name.
"""

import inspect
from pkgutil import resolve_name

import pytest

# Owner: {method: its leading parameters}.
METHODS = {
    "benchmarl.experiment:Experiment": {
        "_setup": "",
        "_perform_checks": "",
        "_set_action_type": "",
        "_setup_task": "",
        "_setup_algorithm": "",
        "_setup_collector": "",
        "_setup_logger": "",
        "_get_excluded_keys": "group",
        "_optimizer_loop": "group",
        "_evaluation_loop": "",
        "_save_experiment": "",
        "_load_experiment": "",
        "_on_setup": "",
        "_on_batch_collected": "batch",
        "_on_train_step": "batch group",
        "_on_train_end": "training_td group",
        "_on_evaluation_end": "rollouts",
        "_on_state_dict": "state_dict",
        "_on_load_state_dict": "state_dict",
    },
    "benchmarl.algorithms.common:Algorithm": {
        "_get_loss": "group policy_for_loss continuous",
        "_get_parameters": "group loss",
        "_get_policy_for_loss": "group model_config continuous",
        "_get_policy_for_collection": "policy_for_loss group continuous",
    },
    "benchmarl.models.common:Model": {"_forward": "tensordict"},
    "torchrl.envs.libs.smacv2:SMACv2Wrapper": {"_init_env": ""},
    "tensordict:TensorDict": {"_new_unsafe": "source batch_size device", "_set_tuple": "key value"},
    "omegaconf:ValueNode": {"_value": ""},
    "torchrl.envs:EnvBase": {"_reset": "tensordict", "_step": "tensordict", "_set_seed": "seed"},
    "torchrl.envs:Transform": {
        "_reset": "tensordict tensordict_reset",
        "_step": "tensordict next_tensordict",
        "_inv_call": "tensordict",
    },
    "hydra._internal.config_loader_impl:ConfigLoaderImpl": {
        "__init__": "config_search_path",
        "load_configuration": "config_name overrides run_mode from_shell",
    },
    "hydra._internal:utils": {"create_config_search_path": "search_path_dir"},
    "torchrl.envs.libs.vmas:VmasWrapper": {"_make_specs": "env"},
    "vmas.simulator.environment.environment:Environment": {
        "_set_action": "action agent",
        "_reset": "seed return_observations",
        "_get_from_scenario": "get_observations get_rewards get_infos get_dones",
        "step.__wrapped__": "actions",
    },
    "hydra._internal.core_plugins.basic_sweeper:BasicSweeper": {
        "split_arguments": "overrides max_batch_size"
    },
}
# Attributes of instances and keys of TensorDicts, each with the code that makes it.
IN_SOURCE = [
    ("torchrl.envs:EnvBase.reset_keys.fget", '"_reset"'),
    ("torchrl.envs.libs.vmas:VmasWrapper", "self._env"),
    ("torchrl.objectives:LossModule.set_keys", "self._forward_value_estimator_keys("),
    ("torchrl.data.replay_buffers.samplers", "torchrl._torchrl"),
]


@pytest.mark.parametrize(
    ("name", "parameters"),
    [(f"{owner}.{k}", v.split()) for owner, methods in METHODS.items() for k, v in methods.items()],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_private_method_keeps_its_parameters(name, parameters):
    found = inspect.signature(resolve_name(name)).parameters.values()
    named = [p for p in found if p.name != "self" and p.kind == p.POSITIONAL_OR_KEYWORD]
    assert [p.name for p in named[: len(parameters)]] == parameters
    assert all(p.default is not p.empty for p in named[len(parameters) :])


@pytest.mark.parametrize(("owner", "name"), IN_SOURCE)
def test_a_private_attribute_is_still_made(owner, name):
    assert name in inspect.getsource(resolve_name(owner))
