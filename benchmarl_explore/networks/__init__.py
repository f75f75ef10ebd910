"""The agents' Q-networks, and the mixers that turn their values into the team's."""

from benchmarl_explore.networks.mixers import IndependentMixer, Mixer, MonotonicMixer, SumMixer

__all__ = ["IndependentMixer", "Mixer", "MonotonicMixer", "SumMixer"]
