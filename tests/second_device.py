"""A pretended second device, on which real training runs and a misplaced tensor raises.

``meta`` tensors hold no values, so a replay or a count cannot run on them. Here the device
``cpu:1`` is ordinary memory with a mark on its storage, and CUDA's rules for mixing apply.
"""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

SECOND, HOST = torch.device("cpu:1"), torch.device("cpu")
MAY_MIX = {"copy_", "_foreach_copy_", "__set__", "_has_compatible_shallow_copy_type"}


def marked(tensor):
    with torch._C.DisableTorchFunction():
        while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            tensor = torch._C._functorch.get_unwrapped(tensor)
        return tensor.is_cpu and getattr(tensor.untyped_storage(), "second", False)


def mark(tensor):
    with torch._C.DisableTorchFunction():
        while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            tensor = torch._C._functorch.get_unwrapped(tensor)
        tensor.untyped_storage().second = True


def tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


class SecondDevice(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if name == "__get__" and getattr(function.__self__, "__name__", "") == "device":
            return SECOND if marked(args[0]) else function(*args)
        if name in ("to", "cpu"):
            return self.move(function, args, kwargs)
        if name == "numpy" and kwargs.get("force"):
            return function(*args, **kwargs).copy()
        given = tensors(args[0] if name == "__deepcopy__" else (args, kwargs))
        there = [marked(tensor) for tensor in given]
        if any(there):
            self.check(name, args, given, there)
        result = function(*args, **kwargs)
        device = kwargs.get("device")
        if any(there) if device is None else torch.device(device) == SECOND:
            for tensor in tensors(result) if name not in MAY_MIX else ():
                mark(tensor)
        return result

    def move(self, function, args, kwargs):
        tensor, result = args[0], function(*args, **kwargs)
        target = HOST if function.__name__ == "cpu" else kwargs.get("device")
        for argument in args[1:2]:
            if isinstance(argument, Tensor):
                target = SECOND if marked(argument) else HOST
            elif isinstance(argument, str | torch.device):
                target = argument
        there = marked(tensor) if target is None else torch.device(target) == SECOND
        if there == marked(tensor) and result.dtype == tensor.dtype and not kwargs.get("copy"):
            return tensor if result.is_cpu else result
        result = result.clone()
        if there and result.is_cpu:
            mark(result)
        return result

    def check(self, name, args, given, there):
        if name in ("__getitem__", "__setitem__"):  # An index may stay on the host.
            scattered = name == "__setitem__" and tensors(args[1])
            legal = there[0] and not (scattered and any(map(self.stray, tensors(args[2]))))
            legal = legal or (name == "__setitem__" and not scattered)
        elif name in ("cat", "stack"):
            legal = all(there)
        else:
            written = (name.endswith("_") and name[0] != "_") or name.startswith("__i")
            legal = name in MAY_MIX or not (
                any(map(self.stray, given)) or name == "numpy" or (written and not there[0])
            )
        if not legal:
            raise RuntimeError(f"{name} was given tensors on the wrong device")

    @staticmethod
    def stray(tensor):
        """A scalar on the host combines with any device."""
        return tensor.ndim > 0 and not marked(tensor)
