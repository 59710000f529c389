"""The network inside a detector, and the batches that it reads."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from symptomlab.posts.adapters import attach_adapters

MAIN = "symptoms"


class Network(nn.Module):
    """An encoder, the mean of its token vectors, and a linear head for each task.

    With `pool_by_label`, each label takes a weighted mean of its own, so that the words about
    a cough need not share one vector with the words about a fever.
    """

    def __init__(
        self,
        encoder: Any,
        heads: Mapping[str, int],
        adapters: bool = False,
        pool_by_label: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        encoder.set_attn_implementation("eager")  # quicker than fused kernels on short posts
        width = encoder.config.hidden_size
        self.heads = nn.ModuleDict({task: nn.Linear(width, size) for task, size in heads.items()})
        self.adapted = nn.ModuleList(attach_adapters(encoder, list(heads)) if adapters else [])
        self.attention = nn.Linear(width, heads[MAIN], bias=False) if pool_by_label else None
        if self.attention:
            nn.init.zeros_(self.attention.weight)  # equal weights: it starts as the plain mean

    def forward(self, posts: Sequence[Sequence[int]]) -> dict[str, Tensor]:
        """Each task's logits for a batch of tokenised posts."""
        device = self.encoder.device
        tokens = pad_sequence([torch.tensor(post) for post in posts], True, -1).to(device)
        mask = tokens >= 0
        tokens = tokens.masked_fill(~mask, self.encoder.config.pad_token_id or 0)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device.type)):
            hidden = self.encoder(input_ids=tokens, attention_mask=mask.long()).last_hidden_state
        return self.read_out(hidden.float(), mask[..., None])

    def read_out(self, hidden: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """From token vectors to each task's logits. `mask` is False at padding."""
        pooled = (hidden * mask).sum(1) / mask.sum(1)
        logits = {task: head(pooled) for task, head in self.heads.items()}
        if self.attention:
            weights = self.attention(hidden).masked_fill(~mask, -torch.inf).softmax(dim=1)
            logits[MAIN] = (weights * self.heads[MAIN](hidden)).sum(1)
        return logits

    def new_weights(self) -> list[nn.Parameter]:
        """The weights of the heads and the pooling, which no pretraining has set."""
        return [*self.heads.parameters(), *(self.attention.parameters() if self.attention else [])]


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


@cache
def has_bf16(device: str) -> bool:
    """Whether 16-bit arithmetic is native. Emulated, it is slower than 32-bit."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
