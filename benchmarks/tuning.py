"""Both sides of fine-tuning. The answer is a macro AUC on posts that neither side trained on."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.scoring import without_bf16
from benchmarks.timing import Case, Outcome
from symptomlab.datasets.posts import load_corpus, load_posts
from symptomlab.posts.concepts import SYMPTOMS
from symptomlab.posts.methods import is_copy
from symptomlab.posts.recipe import SMALL_ENCODER, Recipe

EPOCHS = 3  # the default of both sides
LABELS = list(SYMPTOMS)


def _posts(case: Case) -> tuple[pd.DataFrame, pd.DataFrame]:
    train, test = load_posts("practice")
    parts = [train, load_corpus("mcouda"), load_corpus("mgenda")]
    train = pd.concat([part.sample(frac=1, random_state=0) for part in parts], ignore_index=True)
    return train[~is_copy(train, test)][: case.count], test[: 16 if case.smoke else 200]


def _macro_auc(test: pd.DataFrame, probabilities: np.ndarray) -> np.ndarray:
    # Not F1: after a few hundred posts, few probabilities have reached the threshold.
    return np.array([np.nanmean(roc_auc_score(test[LABELS], probabilities, average=None))])


def ours(case: Case, bf16: bool = True) -> Outcome:
    from transformers import AutoModel, RobertaModel  # noqa: F401  (imports are not timed)

    from symptomlab.posts.training import fine_tune

    if not bf16:
        without_bf16()
    train, test = _posts(case)
    with Outcome() as outcome:
        detector = fine_tune(train, recipe=Recipe(SMALL_ENCODER, EPOCHS))
    outcome.answers = _macro_auc(test, detector.predict_proba(test["text"]).to_numpy())
    return outcome


def trainer(case: Case, tuned: bool = False) -> Outcome:
    import torch
    from transformers import AutoTokenizer, Trainer, TrainerCallback, TrainingArguments
    from transformers import RobertaForSequenceClassification as Classifier

    from symptomlab.posts.network import has_bf16

    quicker = {
        "bf16": has_bf16("cpu"),
        "per_device_train_batch_size": 32,
        "train_sampling_strategy": "group_by_length",
        "learning_rate": 2e-4,
        "warmup_steps": 0.1,
        "save_strategy": "no",
    }

    class Marks(TrainerCallback):
        def on_train_begin(self, *_: Any, **__: Any) -> None:
            outcome.started()

        def on_step_end(self, *_: Any, **__: Any) -> None:
            self.last_step = outcome.so_far()

    def rows(posts: pd.DataFrame) -> list[dict[str, Any]]:
        labels = posts[LABELS].to_numpy(float).tolist()
        return [
            {**tokenizer(text, truncation=True, max_length=128), "labels": own}
            for text, own in zip(posts["text"], labels, strict=True)
        ]

    train, test = _posts(case)
    torch.manual_seed(0)
    with Outcome() as outcome:
        tokenizer = AutoTokenizer.from_pretrained(SMALL_ENCODER)
        model = Classifier.from_pretrained(
            SMALL_ENCODER, num_labels=len(LABELS), problem_type="multi_label_classification"
        )
        model.roberta.embeddings.requires_grad_(not tuned)
        settings = TrainingArguments(
            case.folder / "trainer",
            num_train_epochs=EPOCHS,
            use_cpu=True,
            **quicker if tuned else {},
        )
        run = Trainer(
            model,
            settings,
            train_dataset=rows(train),
            processing_class=tokenizer,
            callbacks=[marks := Marks()],
        )
        run.train()
    # By default it ends by saving a checkpoint, which our side is not asked to do.
    outcome.cpu_seconds *= marks.last_step / outcome.seconds
    outcome.seconds = marks.last_step
    logits = torch.as_tensor(run.predict(rows(test)).predictions)
    outcome.answers = _macro_auc(test, logits.sigmoid().numpy())
    return outcome
