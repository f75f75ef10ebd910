"""Makes our tasks, algorithms, model and presets known to BenchMARL and Hydra."""

from functools import cache

from benchmarl.algorithms import algorithm_config_registry
from benchmarl.environments import PettingZooClass, task_config_registry
from benchmarl.models import model_config_registry
from hydra.core.config_store import ConfigStore

from benchmarl_explore import tasks, yaml_files
from benchmarl_explore.algorithms import SCHEMAS, WithBonusConfig
from benchmarl_explore.auto_model import AutoConfig
from benchmarl_explore.networks.units import UnitsConfig
from benchmarl_explore.presets import store_presets
from benchmarl_explore.tasks.simulators import wrapped_pettingzoo


@cache  # Once is enough, and Hydra's plugin registers for every command.
def _store_schemas() -> None:
    store = ConfigStore.instance()
    for name, schema in SCHEMAS.items():
        store.store(name=f"{name}_config", group="algorithm", node=schema)
    store.store(name="with_bonus_config", group="algorithm", node=WithBonusConfig)
    for file in yaml_files.STOCK_CONF.glob("algorithm/*.yaml"):  # For `python -m benchmarl.run`.
        parents = ["/algorithm/with_bonus_config@_here_", f"/algorithm/{file.stem}@learner"]
        store.store(name=file.stem, group="algorithm/with_bonus", node={"defaults": parents})


def register() -> None:
    """Fill the registries. Call it again to give presets to tasks that were added since."""
    tasks.register()
    PettingZooClass.get_env_fun = wrapped_pettingzoo
    algorithm_config_registry.update(SCHEMAS)
    model_config_registry["units"] = UnitsConfig
    model_config_registry["auto"] = AutoConfig
    _store_schemas()
    for task in task_config_registry:
        store_presets(task, task)
