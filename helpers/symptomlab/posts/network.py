"""The network inside a detector, and the batches that it reads."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from symptomlab.posts.adapters import attach_adapters

MAIN = "symptoms"
WINDOW = 128
"""Tokens read at a time. A longer post is read in overlapping windows."""


class Network(nn.Module):
    """An encoder, the mean of its token vectors, and a linear head for each task."""

    def __init__(self, encoder: Any, heads: Mapping[str, int], adapters: bool = False) -> None:
        super().__init__()
        self.encoder = encoder
        encoder.set_attn_implementation("eager")  # quicker than fused kernels on short posts
        width = encoder.config.hidden_size
        self.heads = nn.ModuleDict({task: nn.Linear(width, size) for task, size in heads.items()})
        self.adapted = nn.ModuleList(attach_adapters(encoder, list(heads)) if adapters else [])

    def forward(self, posts: Sequence[Sequence[int]]) -> dict[str, Tensor]:
        """Each task's logits for a batch of tokenised posts."""
        device = self.encoder.device
        tokens = pad_sequence([torch.tensor(post) for post in posts], True, -1).to(device)
        mask = tokens >= 0
        tokens = tokens.masked_fill(~mask, self.encoder.config.pad_token_id or 0)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device.type)):
            hidden = self.encoder(input_ids=tokens, attention_mask=mask.long()).last_hidden_state
        pooled = (hidden.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return {task: head(pooled) for task, head in self.heads.items()}


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


@cache
def has_bf16(device: str) -> bool:
    """Whether 16-bit arithmetic is native. Emulated, it is slower than 32-bit."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
