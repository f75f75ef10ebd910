"""Simulators written in Python, all behind PettingZoo's parallel interface and one adapter."""
