"""The survey paper's two Keras networks. Importing this module loads TensorFlow.

Both see a row as a sequence of length 1 with a channel for each signal. A convolution then has a
single position to visit, and only the centre of its kernel ever meets data: it is a dense layer.
We write it as one, which computes the same function with fewer idle weights.
"""

import os

# Keeps start-up notices out of notebooks. At this size more threads only add waiting.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")

import keras
from keras import layers


def cnn(signals: int) -> keras.Model:
    """Seven narrow convolutions with batch normalisation, then three dense layers."""
    inputs = x = keras.Input((1, signals))
    for filters in (32, 4, 32, 4, 16, 4, 2):
        x = layers.ReLU()(_convolve(x, filters))
    x = layers.Flatten()(x)
    for units in (24, 8):
        x = layers.Dense(units, activation="relu")(x)
    return keras.Model(inputs, layers.Dense(1)(x))


def resnet(signals: int) -> keras.Model:
    """Three residual blocks, average pooling, then three dense layers with dropout."""
    inputs = x = keras.Input((1, signals))
    for filters in (128, 256, 256):
        shortcut = _convolve(x, filters) if x.shape[-1] != filters else x
        for _ in range(2):
            x = layers.ReLU()(_convolve(x, filters))
        x = layers.ReLU()(_convolve(x, filters) + shortcut)
    x = layers.GlobalAveragePooling1D()(x)
    for units in (256, 128):
        x = layers.Dropout(0.5)(layers.Dense(units, activation="relu")(x))
    return keras.Model(inputs, layers.Dense(1)(x))


def _convolve(x: keras.KerasTensor, filters: int) -> keras.KerasTensor:
    return layers.BatchNormalization()(layers.Dense(filters)(x))


ARCHITECTURES = {"cnn": cnn, "resnet": resnet}
