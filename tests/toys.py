"""An encoder and posts small enough to train in a second."""

import pandas as pd
import torch
import transformers

from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
from symptomlab.posts.recipe import Recipe

WORDS = [*SYMPTOMS, "i", "have", "a", "today"]


def make_encoder(folder, width=32):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=width,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=width,
        max_position_embeddings=128,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return Recipe(str(folder), epochs=100, batch_size=8, learning_rate=2e-3)


def make_posts():
    rows = [
        {"text": f"{before} {name} {after}", **{other: int(other == name) for other in SYMPTOMS}}
        | dict.fromkeys(CONCEPTS, name[0])
        for name in SYMPTOMS
        for before in ("i have a", "a")
        for after in ("today", "i have")
    ]
    return pd.DataFrame(rows)
