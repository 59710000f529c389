"""Fine-tuning an encoder into a detector."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from tqdm import tqdm

from symptomlab.errors import InputError
from symptomlab.posts.adapters import FUSED, upper_layers
from symptomlab.posts.checkpoints import Checkpoint, checkpointing, run_key
from symptomlab.posts.concepts import CONCEPTS, SYMPTOMS
from symptomlab.posts.detector import Detector, quietly
from symptomlab.posts.methods import Objective
from symptomlab.posts.network import MAIN, Network, best_device
from symptomlab.posts.recipe import Recipe
from symptomlab.posts.windows import WINDOW

Tensors = Mapping[str, Tensor]
_HEAD_RATE = 1e-3  # new layers start from nothing, and need larger steps than the encoder
_ADAPTER_RATE = 1e-3
_FUSION_RATE = 1e-4


def multitask_loss(logits: Tensors, targets: Tensors, weight: float) -> Tensor:
    """The symptoms' binary cross-entropy, plus `weight` times each attribute's cross-entropy."""
    loss = binary_cross_entropy_with_logits(logits[MAIN], targets[MAIN])
    for concept in logits:
        if concept != MAIN:
            loss = loss + weight * cross_entropy(logits[concept], targets[concept])
    return loss


def fine_tune(
    posts: pd.DataFrame,
    objective: Objective = "symptoms",
    recipe: Recipe = Recipe(),  # noqa: B008  (frozen, so safe to share)
    *,
    labels: Sequence[str] = tuple(SYMPTOMS),
    concepts: Sequence[str] = tuple(CONCEPTS),
    progress: bool = False,
    finish: Callable[[Detector], None] = lambda detector: None,
) -> Detector:
    """Train a detector on `posts`: `text`, and 1 or 0 for each of `labels`.

    The multitask and fusion objectives also learn each column in `concepts`, as categories.
    A run that was stopped goes on, when called again, from its state of at most a minute before.
    That state is kept until `finish`, the place to save the detector, has returned.
    """
    targets = _targets(posts, labels, [] if objective == "symptoms" else concepts)
    heads = {task: len(labels) if task == MAIN else int(t.max()) + 1 for task, t in targets.items()}
    torch.manual_seed(recipe.seed)
    tokenizer, encoder = load_encoder(recipe.encoder)
    network = Network(encoder, heads, objective == "fusion", recipe.pool_by_label).to(best_device())
    # Starting from each label's base rate saves the first steps from learning that most are 0.
    network.get_parameter(f"heads.{MAIN}.bias").data = targets[MAIN].mean(0).logit(1e-3)
    tokens = tokenizer(
        list(posts["text"]), truncation=True, max_length=WINDOW, split_special_tokens=True
    )["input_ids"]
    learnt = posts[["text", *labels, *(task for task in targets if task != MAIN)]]
    with checkpointing(run_key(learnt, recipe, objective)) as checkpoint:
        run = _Run(network, tokens, targets, recipe, checkpoint, progress)
        if objective == "fusion":
            run.train_adapters_then_fusion()
        else:
            run.train_encoder()
        settings = {"objective": objective, "posts": len(posts), **asdict(recipe)}
        detector = Detector(network, tokenizer, list(labels), settings)
        finish(detector)
    return detector


def saver(folder: str | Path, posts: pd.DataFrame, **notes: str) -> Callable[[Detector], None]:
    """A `finish` that saves the detector, with an 8-bit copy fitted to a sample of `posts`."""

    def save(detector: Detector) -> None:
        detector.training |= notes
        detector.save(folder, list(posts["text"].sample(frac=1, random_state=0)[:200]))

    return save


@dataclass
class _Run:
    network: Network
    tokens: list[list[int]]
    targets: Tensors
    recipe: Recipe
    checkpoint: Checkpoint
    progress: bool

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.recipe.seed)
        self.steps = 0  # over all stages
        self.trained: set[nn.Parameter] = set()
        self.resumed = self.checkpoint.load()
        self.network.load_state_dict(self.resumed.get("weights", {}), strict=False)

    def train_encoder(self) -> None:
        encoder = self.network.encoder
        rate = self.recipe.learning_rate or _usual_rate(encoder.config.hidden_size)
        weights = list(upper_layers(encoder).parameters())
        self._train("Fine-tuning", weights, rate, self.recipe.epochs, self._joint_loss)

    def train_adapters_then_fusion(self) -> None:
        """The encoder stays frozen. Each task trains its own adapters; then only the fusion learns."""
        for task in self.targets:
            epochs = self.recipe.epochs if task == MAIN else 1
            self._train(
                f"Adapter for {task}", self._activate(task), _ADAPTER_RATE, epochs, _loss_of(task)
            )
        self._train("Fusion", self._activate(FUSED), _FUSION_RATE, 1, _loss_of(MAIN))

    def _activate(self, task: str) -> list[nn.Parameter]:
        layers: Iterable[Any] = self.network.adapted
        return [weight for layer in layers for weight in layer.activate(task).parameters()]

    def _joint_loss(self, logits: Tensors, targets: Tensors) -> Tensor:
        return multitask_loss(logits, targets, self.recipe.auxiliary_weight)

    def _train(
        self,
        stage: str,
        weights: list[nn.Parameter],
        rate: float,
        epochs: int,
        loss: Callable[[Tensors, Tensors], Tensor],
    ) -> None:
        heads = self.network.new_weights()
        self.network.requires_grad_(False).train(self.recipe.dropout)
        for weight in (*weights, *heads):
            weight.requires_grad_(True)
        groups = [{"params": weights, "lr": rate}, {"params": heads, "lr": _HEAD_RATE}]
        optimizer = torch.optim.AdamW(groups, fused=True)
        batches = [batch for _ in range(epochs) for batch in self._batches()]
        schedule = transformers.get_linear_schedule_with_warmup(
            optimizer, len(batches) // 10, len(batches)
        )
        self.trained |= {*weights, *heads}
        done = min(max(self.resumed.get("steps", 0) - self.steps, 0), len(batches))
        self.steps += done
        if done and self.steps == self.resumed["steps"]:
            optimizer.load_state_dict(self.resumed.pop("optimizer"))
            schedule.load_state_dict(self.resumed["schedule"])
            _random().set_rng_state(self.resumed["random"])
            stage += " (resumed)"
        for batch in tqdm(
            batches[done:],
            stage,
            len(batches),
            unit="batch",
            initial=done,
            disable=not self.progress,
        ):
            logits = self.network([self.tokens[row] for row in batch])
            loss(logits, {task: values[batch] for task, values in self.targets.items()}).backward()
            nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            self.steps += 1
            if self.checkpoint.is_due():
                self._keep(optimizer=optimizer.state_dict(), schedule=schedule.state_dict())

    def _keep(self, **state: Any) -> None:
        weights = {name: w for name, w in self.network.named_parameters() if w in self.trained}
        self.checkpoint.save(
            state | {"weights": weights, "steps": self.steps, "random": _random().get_rng_state()}
        )

    def _batches(self) -> list[np.ndarray]:
        """One epoch's batches, each of posts of about the same length, in random order."""
        lengths = np.array([len(post) for post in self.tokens])
        order = np.argsort(lengths + self.rng.uniform(0, 2, len(lengths)))
        batches = np.array_split(order, -(-len(order) // self.recipe.batch_size))
        return [batches[number] for number in self.rng.permutation(len(batches))]


def _random() -> Any:
    """The module whose generator drives dropout."""
    return torch.cuda if best_device() == "cuda" else torch


def _usual_rate(width: int) -> float:
    return 3e-5 if width > 768 else 8e-5 if width == 768 else 2e-4


def _loss_of(task: str) -> Callable[[Tensors, Tensors], Tensor]:
    criterion: Callable[..., Tensor] = (
        binary_cross_entropy_with_logits if task == MAIN else cross_entropy
    )
    return lambda logits, targets: criterion(logits[task], targets[task])


def _targets(posts: pd.DataFrame, labels: Sequence[str], concepts: Sequence[str]) -> Tensors:
    if posts.empty:
        raise InputError("There are no posts to train on.")
    for column in ("text", *labels, *concepts):
        if column not in posts or posts[column].isna().any():
            raise InputError(f"Every training post needs a value in the column {column!r}.")
    if not posts[list(labels)].isin([0, 1]).all(axis=None):
        raise InputError("Labels must be 1 or 0.")
    columns = {MAIN: posts[list(labels)].to_numpy(np.float32)}
    columns |= {concept: pd.factorize(posts[concept], sort=True)[0] for concept in concepts}
    return {task: torch.tensor(values, device=best_device()) for task, values in columns.items()}


def load_encoder(name: str) -> tuple[Any, Any]:
    try:
        with quietly():
            options = {"trust_remote_code": False}
            encoder = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, **options)
            return transformers.AutoTokenizer.from_pretrained(name, **options), encoder
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The encoder {name!r} could not be loaded: {cause}") from error
