"""The settings of a training run."""

from dataclasses import dataclass

from symptomlab.errors import InputError

SMALL_ENCODER = "distilbert/distilroberta-base"
"""What the chapters train live."""


@dataclass(frozen=True)
class Recipe:
    encoder: str = "FacebookAI/roberta-base"
    """A name on the Hugging Face Hub, or a folder."""
    epochs: int = 3
    batch_size: int = 32
    learning_rate: float = 0.0
    """0 means the usual rate for the encoder's width: 8e-5 for 768."""
    auxiliary_weight: float = 0.05
    """How much each attribute's loss counts beside the symptoms', in multitask training."""
    seed: int = 0
    dropout: bool = True
    """Whether the encoder drops activations at random. Large training sets do without."""
    pool_by_label: bool = False
    """Whether each label learns which tokens to attend to, in place of their plain mean."""

    def __post_init__(self) -> None:
        if self.epochs < 1 or self.batch_size < 1:
            raise InputError("The epochs and the batch size must be at least 1.")
        if not (0 <= self.auxiliary_weight <= 100 and 0 <= self.learning_rate < 1):
            raise InputError("The auxiliary weight must be from 0 to 100, the rate from 0 to 1.")
        if not 0 <= self.seed < 2**32:
            raise InputError("The seed must be from 0 to 4,294,967,295.")
