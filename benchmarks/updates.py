"""What each optimisation buys in one update, and the arithmetic floor, on one thread.

python benchmarks/updates.py
"""

import tempfile
from contextlib import closing
from typing import Any
from unittest import mock

import torch
from parts import seconds
from speed import WORKLOADS, build
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from benchmarl_explore.experiment.training import tuned_process
from benchmarl_explore.modules import agents
from benchmarl_explore.modules.perceptron import Perceptron

JOB = {"threads": 1, "seed": 0, "batches": 0, "updates": 1, "device": "cpu"}


def loop_of_cells(cell: nn.GRUCell, inputs: Tensor, keep: Tensor) -> Tensor:
    """What ``gru_sequence`` replaces."""
    states = [inputs.new_zeros(inputs.shape[1], cell.hidden_size)]
    for value, kept in zip(inputs, keep, strict=True):
        states.append(cell(value, states[-1] * kept))
    return torch.stack(states[1:])


def report(workload: str, algorithm: str, folder: str, flops_a_second: float) -> None:
    """Milliseconds an update, with one optimisation removed at a time."""
    job, count = JOB | {"workload": workload, "algorithm": algorithm}, 32

    def time_of(work: Any) -> str:
        return f"{1e3 * seconds(work, 20 if workload == 'dispersion' else 4) / count:.2f} ms"

    with closing(build(job, folder)) as own:
        own._iteration([])
        rounds = own.rounds["agents"]
        with FlopCounterMode(display=False) as counter:
            rounds(count)
        flops = counter.get_total_flops() / count
        print(f"{workload}, {algorithm}: {time_of(lambda: rounds(count))}")
        print(f"  floor: {flops / 1e6:.0f} MFLOP, {1e3 * flops / flops_a_second:.2f} ms")
        if algorithm != "qmix_plus":
            return
        print(f"  one batch at a time: {time_of(lambda: [rounds(1) for _ in range(count)])}")
        plain = {
            "dispersion": ("nn.Sequential", Perceptron, "forward", nn.Sequential.forward),
            "smax": ("a loop of GRU cells", agents, "gru_sequence", loop_of_cells),
        }
        label, *replacement = plain[workload]
        with mock.patch.object(*replacement):
            print(f"  {label}: {time_of(lambda: rounds(count))}")
    stock = build(job | {"stock_host": True}, folder)
    stock.run()
    stock.replay_buffers["agents"].longest = rounds.replay.longest  # The same shape of batch.
    plain_time = time_of(lambda: [stock._optimizer_loop("agents") for _ in range(count)])
    print(f"  our loss in BenchMARL's loop: {plain_time}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    matrix = torch.randn(1024, 1024)
    rate = 2 * 1024**3 / seconds(lambda: matrix @ matrix, 10)
    print(f"Large matrix products: {rate / 1e9:.0f} GFLOP/s")
    with tempfile.TemporaryDirectory() as scratch, tuned_process():
        for name in WORKLOADS:
            for method in ("qmix_plus", "tmae", "eece"):
                report(name, method, scratch, rate)
