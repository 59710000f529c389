"""Adapters and adapter fusion (Houlsby et al. 2019; Pfeiffer et al. 2021) for any encoder."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from symptomlab.errors import InputError

FUSED = "fused"
_REDUCTION = 16


def _adapter(width: int) -> nn.Sequential:
    """A bottleneck whose output is added to a layer's. It starts as no change at all."""
    up = nn.Linear(width // _REDUCTION, width)
    nn.init.zeros_(up.weight)
    nn.init.zeros_(up.bias)
    return nn.Sequential(nn.Linear(width, width // _REDUCTION), nn.GELU(), up)


class Fusion(nn.Module):
    """Attention, token by token, from a layer's output over what each adapter would add to it."""

    def __init__(self, width: int, adapters: int) -> None:
        super().__init__()
        # A query and a key matrix only ever act through their product, so one matrix is both.
        self.query = nn.Linear(width, width)
        self.value = nn.Linear(width, width, bias=False)
        nn.init.eye_(self.value.weight)
        # Start by listening mostly to the first adapter, which learnt the main task.
        self.preference = nn.Parameter(4 * torch.eye(adapters)[0])

    def forward(self, hidden: Tensor, changes: Tensor) -> Tensor:
        scores = (changes * self.query(hidden)[..., None, :]).sum(-1) / hidden.shape[-1] ** 0.5
        weights = (scores + self.preference).softmax(-1).to(changes.dtype)
        return self.value((weights[..., None] * changes).sum(-2))


class AdaptedLayer(nn.Module):
    """One adapter for each task, and their fusion. `active` names a task, or is `FUSED`."""

    def __init__(self, width: int, tasks: Sequence[str]) -> None:
        super().__init__()
        self.adapters = nn.ModuleDict({task: _adapter(width) for task in tasks})
        self.fusion = Fusion(width, len(tasks))
        self.active = FUSED

    def forward(self, hidden: Tensor) -> Tensor:
        if self.active != FUSED:
            return hidden + self.adapters[self.active](hidden)
        changes = torch.stack([adapter(hidden) for adapter in self.adapters.values()], dim=-2)
        return hidden + self.fusion(hidden, changes)

    def activate(self, task: str) -> nn.Module:
        """Route through `task`'s adapter or the fusion, and return that part, to be trained."""
        self.active = task
        return self.fusion if task == FUSED else self.adapters[task]

    def after_layer(self, _layer: nn.Module, _inputs: Any, output: Any) -> Any:
        return (self(output[0]), *output[1:]) if isinstance(output, tuple) else self(output)


def attach_adapters(encoder: Any, tasks: Sequence[str]) -> list[AdaptedLayer]:
    """Put an `AdaptedLayer` after each of the encoder's upper layers."""
    layers = upper_layers(encoder)
    adapted = [AdaptedLayer(encoder.config.hidden_size, tasks) for _ in layers]
    for layer, adapter in zip(layers, adapted, strict=True):
        layer.register_forward_hook(adapter.after_layer)
    return adapted


def upper_layers(encoder: Any) -> nn.ModuleList:
    """The top two thirds of the encoder's stack of layers: the part that training may change.

    The layers below change least in fine-tuning, and leaving them out of the backward pass saves
    about a quarter of the time.
    """
    for module in encoder.modules():
        if isinstance(module, nn.ModuleList) and len(module) == encoder.config.num_hidden_layers:
            return module[len(module) // 3 :]
    raise InputError(f"A {encoder.config.model_type} model has no plain stack of layers to train.")
