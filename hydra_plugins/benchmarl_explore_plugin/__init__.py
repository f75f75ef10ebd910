"""Lets ``python -m benchmarl.run`` find our algorithms, tasks and presets."""

import sys

from hydra.core.config_search_path import ConfigSearchPath
from hydra.plugins.search_path_plugin import SearchPathPlugin


class BenchmarlExploreSearchPath(SearchPathPlugin):
    """Hydra loads this in every application, so it acts only in those that use BenchMARL."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        """Add our configs, and BenchMARL's, which ours build on."""
        if "benchmarl" not in sys.modules:
            return
        from benchmarl_explore import register, yaml_files

        register()
        for provider, folder in (
            ("benchmarl-explore", yaml_files.CONF),
            ("benchmarl", yaml_files.STOCK_CONF),
        ):
            search_path.append(provider, f"file://{folder}")
