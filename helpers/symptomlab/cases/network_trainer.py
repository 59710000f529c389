"""A compiled training loop that every region's network shares. Importing it loads TensorFlow.

Keras's `fit` spends nearly all its time on one region's hundred rows in compiling, and in Python
between steps. Here each architecture is compiled once, and one call runs many epochs. The weights
go in and out as arguments, so several threads can train at once.

The regions are not stacked into one model: one region's ResNet fits in the processor's cache, where
fifty do not.
"""

import os
from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from symptomlab.cases.networks import training_threads

# Compiled code runs in this pool, whichever thread calls it.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(training_threads()))

from symptomlab.cases.architectures import ARCHITECTURES

import tensorflow as tf  # isort: skip  (after the import that quietens it)

# Compiling again for each of a few padded sizes is meant, and nothing that a reader could mend.
tf.get_logger().addFilter(lambda record: "tf.function retracing" not in record.getMessage())

_EPOCHS_A_CALL = 25  # a compiled call cannot be interrupted
_RATE, _BETA_1, _BETA_2, _EPSILON = 1e-3, 0.9, 0.999, 1e-7  # Adam's, as in Keras
_BUILDING = Lock()


class Weights(NamedTuple):
    """The values of a Keras model's trainable variables, and of its others."""

    learnt: list[Any]
    tracked: list[Any]


class Trained(NamedTuple):
    weights: Weights
    epoch: int
    errors: np.ndarray
    """The validation error after each epoch."""
    estimates: np.ndarray
    """A row for each epoch, and a column for each row shown."""


class _Adam(NamedTuple):
    weights: Weights
    mean: list[Any]
    square: list[Any]
    steps: Any


class _Best(NamedTuple):
    weights: Weights
    epoch: Any
    error: Any


class Trainer:
    """Minimises a network's mean absolute error with Adam."""

    def __init__(self, architecture: str, signals: int) -> None:
        self.model = ARCHITECTURES[architecture](signals)
        self._blank = [(variable, variable.numpy()) for variable in self.model.variables]
        self._epochs = tf.function(self._run_epochs, jit_compile=True, autograph=False)
        self._forward = tf.function(self._estimate, reduce_retracing=True, autograph=False)

    def fresh_weights(self, rng: np.random.Generator) -> Weights:
        """Untrained weights and dropout seeds, drawn from `rng`."""
        values = {}
        for variable, value in self._blank:
            if variable.name == "kernel":
                limit = np.sqrt(6 / sum(value.shape))  # Glorot's, as in Keras
                value = rng.uniform(-limit, limit, value.shape).astype(value.dtype)
            elif variable.name == "seed_generator_state":
                value = np.array([rng.integers(2**31), 0], value.dtype)
            values[id(variable)] = value
        groups = self.model.trainable_variables, self.model.non_trainable_variables
        return Weights(*([values[id(variable)] for variable in group] for group in groups))

    def train(
        self,
        weights: Weights,
        x: np.ndarray,
        y: np.ndarray,
        batches: np.ndarray,
        shown: np.ndarray,
        answers: np.ndarray,
    ) -> Trained:
        """Train on the rows `batches[epoch, step]` of `x`, and estimate `shown` after each epoch.

        `answers` are the cases of the first rows shown. The epoch with the least error on them is
        kept, or the last if there are none.
        """
        steps, size = batches.shape[1:]
        # Each new shape is compiled anew, so arrays are padded to a few sizes.
        room = _power_of_two(-(-len(x) // size))
        width = max(_power_of_two(len(shown)), 32)
        data = (
            *(_padded(array, room * size) for array in (x, y)),
            *(_padded(array, width) for array in (shown, answers, np.ones_like(answers))),
        )
        zeros = [np.zeros_like(value) for value in weights.learnt]
        state = _Adam(weights, zeros, zeros, np.float32(0))
        best = _Best(weights, np.int32(0), np.float32(np.inf))
        errors, estimates = [], []
        for first in range(0, len(batches), _EPOCHS_A_CALL):
            part = batches[first : first + _EPOCHS_A_CALL].astype(np.int32)
            counts = np.array([first, len(part), steps], np.int32)
            arguments = state, best, _padded(part, _EPOCHS_A_CALL, room), counts, *data
            state, best, error, estimate = self._epochs(*_tensors(arguments))
            errors.append(error.numpy()[: len(part)])
            estimates.append(estimate.numpy()[: len(part), : len(shown)])
        kept = tf.nest.map_structure(np.array, best.weights)
        return Trained(kept, int(best.epoch), np.concatenate(errors), np.concatenate(estimates))

    def predict(self, weights: Weights, x: np.ndarray) -> np.ndarray:
        return self._forward(*_tensors((weights, x))).numpy()

    def _estimate(self, weights: Weights, x: tf.Tensor) -> tf.Tensor:
        return self.model.stateless_call(*weights, x[:, None])[0][:, 0]

    def _step(self, state: _Adam, x: tf.Tensor, y: tf.Tensor) -> _Adam:
        learnt = state.weights.learnt
        with tf.GradientTape() as tape:
            tape.watch(learnt)
            estimate, tracked = self.model.stateless_call(*state.weights, x[:, None], training=True)
            loss = tf.reduce_mean(tf.abs(estimate[:, 0] - y))
        # Keras's own Adam keeps its state in variables, which threads could not share.
        slopes, steps = tape.gradient(loss, learnt), state.steps + 1
        rate = _RATE * tf.sqrt(1 - _BETA_2**steps) / (1 - _BETA_1**steps)
        each = tf.nest.map_structure
        mean = each(lambda m, g: m + (g - m) * (1 - _BETA_1), state.mean, slopes)
        square = each(lambda v, g: v + (g * g - v) * (1 - _BETA_2), state.square, slopes)
        learnt = each(lambda w, m, v: w - m * rate / (tf.sqrt(v) + _EPSILON), learnt, mean, square)
        return _Adam(Weights(learnt, tracked), mean, square, steps)

    def _run_epochs(
        self, state: _Adam, best: _Best, batches: tf.Tensor, counts: tf.Tensor, *data: tf.Tensor
    ) -> Sequence[Any]:
        (first, epochs, steps), (x, y, shown, answers, scored) = tf.unstack(counts), data

        def epoch(number: Any, state: _Adam, best: _Best, errors: Any, estimates: Any) -> Any:
            def step(at: Any, state: _Adam) -> Any:
                rows = batches[number, at]
                return at + 1, self._step(state, tf.gather(x, rows), tf.gather(y, rows))

            _, state = tf.while_loop(lambda at, _: at < steps, step, (0, state))
            estimate = self._estimate(state.weights, shown)
            misses = tf.where(scored > 0, tf.abs(estimate - answers), 0)
            # With nothing scored the error is NaN, which loses no comparison: the last epoch wins.
            error = tf.reduce_sum(misses) / tf.reduce_sum(scored)
            latest = _Best(state.weights, first + number, error)
            best = tf.cond(error >= best.error, lambda: best, lambda: latest)
            errors = tf.tensor_scatter_nd_update(errors, [[number]], [error])
            estimates = tf.tensor_scatter_nd_update(estimates, [[number]], [estimate])
            return number + 1, state, best, errors, estimates

        blank = tf.zeros(_EPOCHS_A_CALL), tf.zeros((_EPOCHS_A_CALL, shown.shape[0]))
        return tf.while_loop(lambda number, *_: number < epochs, epoch, (0, state, best, *blank))[
            1:
        ]


_trainer = cache(Trainer)


def shared_trainer(architecture: str, signals: int) -> Trainer:
    with _BUILDING:
        return _trainer(architecture, signals)


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def _padded(array: np.ndarray, *lengths: int) -> np.ndarray:
    """`array` with zeros added, up to the given lengths of its first axes."""
    shape = (*lengths, *array.shape[len(lengths) :])
    return np.pad(array, [(0, new - old) for new, old in zip(shape, array.shape, strict=True)])


def _tensors(structure: Any) -> Any:
    return tf.nest.map_structure(tf.convert_to_tensor, structure)
