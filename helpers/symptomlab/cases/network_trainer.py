"""A compiled training loop that every region's network shares. Importing it loads TensorFlow.

Building and compiling a Keras model takes longer than training it on one region's hundred rows,
so there is one model for each architecture, and each fit starts it again from fresh weights.
"""

from functools import cache

import numpy as np

from symptomlab.cases.architectures import ARCHITECTURES, keras

import tensorflow as tf  # isort: skip  (after the import that quietens it)

_PREDICTION_ROWS = 32  # rows are padded to a multiple, since each new shape is compiled anew


class Trainer:
    """Minimises a network's mean absolute error with Adam."""

    def __init__(self, architecture: str, signals: int) -> None:
        self.model = ARCHITECTURES[architecture](signals)
        self._optimizer = keras.optimizers.Adam()
        self._optimizer.build(self.model.trainable_variables)
        self._blank = [(v, v.numpy()) for v in (*self.model.variables, *self._optimizer.variables)]
        self.step = tf.function(self._step, jit_compile=True)
        self._forward = tf.function(lambda x: self.model(x[:, None])[:, 0], jit_compile=True)

    def restart(self, rng: np.random.Generator) -> None:
        """Forget all training, and draw new weights and dropout seeds from `rng`."""
        for variable, value in self._blank:
            if variable.name == "kernel":
                limit = np.sqrt(6 / sum(value.shape))  # Glorot's, as in Keras
                value = rng.uniform(-limit, limit, value.shape).astype(value.dtype)
            elif variable.name == "seed_generator_state":
                value = np.array([rng.integers(2**31), 0], value.dtype)
            variable.assign(value)

    def predict(self, x: np.ndarray) -> np.ndarray:
        padded = np.pad(x, ((0, -len(x) % _PREDICTION_ROWS), (0, 0)))
        return self._forward(padded).numpy()[: len(x)]

    def _step(self, x: tf.Tensor, y: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.abs(self.model(x[:, None], training=True)[:, 0] - y))
        self._optimizer.apply(tape.gradient(loss, self.model.trainable_variables))


shared_trainer = cache(Trainer)
