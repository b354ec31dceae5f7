"""The torch plumbing that the learners share. Import it inside a method: strategies are listed without torch."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

import dds

_ADAM_DEFAULTS: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}
_WARM_UP = 3  # calls before a CUDA graph is captured, in which libraries set themselves up


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is a GPU when there is one, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, ImportError, RuntimeError):
        raise dds.InputError(f"torch cannot use the device {name!r} here; try auto, cpu or cuda") from None


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks gain nothing from threads, and sums must not depend on how many there are."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def seeded(*seeds: int, device: torch.device | str = "cpu") -> torch.Generator:
    """A random stream of its own, so that torch's global one is neither used nor changed."""
    return torch.Generator(device).manual_seed(int(np.random.SeedSequence(seeds).generate_state(1)[0]))


class MLP(nn.Module):
    """Fully connected layers of the given `sizes`, input first, with GELU between them.

    With `stack`, it is that many separate networks that run as one: (stack, rows, inputs) to (stack, rows, outputs).
    """

    def __init__(self, sizes: Sequence[int], generator: torch.Generator, stack: int | None = None) -> None:
        super().__init__()
        self._stack = [_Layer(*pair, generator, stack) for pair in pairwise(sizes)]
        self.layers = nn.ModuleList(self._stack)

    def forward(self, x: Tensor) -> Tensor:
        return self._finish(self._stack[0].forward(x))

    def joined(self, parts: Sequence[Tensor]) -> Tensor:
        """The stack's output for `torch.cat(parts, -1)`, with no copy made and no gradient but those needed."""
        first = self._stack[0]
        x: Tensor = first.bias
        for part, weight in zip(parts, first.weight.split([part.shape[2] for part in parts], 1), strict=True):
            x = torch.baddbmm(x, part, weight) if part.shape[2] else x
        return self._finish(x)

    def _finish(self, x: Tensor) -> Tensor:
        for layer in self._stack[1:]:
            x = layer.forward(nn.functional.gelu(x))  # calling a module costs as much as a small layer does
        return x


class _Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, generator: torch.Generator, stack: int | None) -> None:
        super().__init__()
        self.stacked, bound = stack is not None, 1 / math.sqrt(inputs)
        shapes = [(inputs, outputs), (outputs,)] if stack is None else [(stack, inputs, outputs), (stack, 1, outputs)]
        self.weight, self.bias = (
            nn.Parameter(torch.empty(shape, device=generator.device).uniform_(-bound, bound, generator=generator))
            for shape in shapes
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight) if self.stacked else x @ self.weight + self.bias


def target_of(network: MLP) -> MLP:
    """A copy that no gradient reaches, for `soft_update`."""
    return copy.deepcopy(network).requires_grad_(False)


@torch.no_grad()
def soft_update(target: nn.Module, network: nn.Module, rate: float) -> None:
    """θ′ = τθ + (1 − τ)θ′."""
    for old, new in zip(target.parameters(), network.parameters(), strict=True):
        old.lerp_(new, rate)


class Adam:
    """Adam on one network, with its state in plain tensors that a checkpoint can hold."""

    def __init__(self, network: nn.Module, rate: float) -> None:
        self._weights: list[Tensor] = list(network.parameters())
        self.rate = self.first_rate = rate
        self._means, self._squares = ([torch.zeros_like(w) for w in self._weights] for _ in range(2))
        self._counts = [torch.zeros((), device=w.device) for w in self._weights]

    def minimise(self, loss: Tensor) -> None:
        """One step down the gradient of `loss`. Other networks that it passes through are left alone."""
        gradients = [each.contiguous() for each in torch.autograd.grad(loss, self._weights)]
        with torch.no_grad():
            adam(self._weights, gradients, self._means, self._squares, [], self._counts, lr=self.rate, **_ADAM_DEFAULTS)

    def state_dict(self) -> dict[str, Tensor]:
        return {str(i): each for i, each in enumerate(self._means + self._squares + self._counts)}


def repeat(update: Callable[[], Tensor], count: int, generator: torch.Generator, cuda_graph: bool = False) -> Tensor:
    """Call `update` `count` times, from 1, and give the mean of what it returns.

    With `cuda_graph`, on such a device, one call is captured and replayed without Python. So `update` must launch the
    same work each time, change its state in place, draw from `generator` alone, and never wait for a result.
    """
    total = update()

    def step() -> None:
        total.add_(update())

    left: int = count - 1
    again: Callable[[], None] = step
    if cuda_graph and generator.device.type == "cuda" and left > _WARM_UP:
        again, left = _captured(step, generator), left - _WARM_UP
    for _ in range(left):
        again()
    return total / count


def _captured(step: Callable[[], None], generator: torch.Generator) -> Callable[[], None]:
    """Take `_WARM_UP` steps, and give a function that takes one more. Capturing itself takes none."""
    cuda: Any = torch.cuda
    with cuda.device(generator.device):
        graph, side = cuda.CUDAGraph(), cuda.Stream()
        graph.register_generator_state(generator)
        side.wait_stream(cuda.current_stream())
        with cuda.stream(side):
            for _ in range(_WARM_UP):
                step()
        cuda.current_stream().wait_stream(side)
        with cuda.graph(graph, stream=side):
            step()
    replay: Callable[[], None] = graph.replay
    return replay


def to_arrays(parts: Mapping[str, nn.Module | Adam]) -> dict[str, Any]:
    """Checkpoint entries for networks and optimisers: `to_arrays({"q": q, "resume/adam": adam})`."""
    return {
        f"{prefix}/{name}": tensor.detach().cpu().numpy().copy()
        for prefix, part in parts.items()
        for name, tensor in part.state_dict().items()
    }


def from_arrays(parts: Mapping[str, nn.Module | Adam], checkpoint: Mapping[str, Any]) -> None:
    """The inverse of `to_arrays`, in place, on whatever device the parts are."""
    for prefix, part in parts.items():
        for name, tensor in part.state_dict().items():
            array = checkpoint.get(f"{prefix}/{name}")
            if not isinstance(array, np.ndarray) or array.shape != tensor.shape:
                raise dds.InputError(
                    f"the model does not fit these options: it has no {prefix}/{name} of shape "
                    f"{tuple(tensor.shape)}; leave out the options that shape its networks, or train it again"
                )
            tensor.copy_(torch.tensor(array))
