"""Small recurrent and graph networks, written from scratch in NumPy and Cython."""

from .adam import Adam
from .batching import fit, pad
from .dense import FrequencyConv, Linear
from .errors import GradientError, NnliteError
from .gradients import gradcheck
from .graph import RGCN, Graph
from .layer import Layer, Stream
from .losses import Loss, binary_cross_entropy, cross_entropy, squared_error
from .modelfile import load
from .pointwise import Dropout, FrequencyPool, ReLU, Sigmoid, Softmax, Standardize, Tanh
from .recurrent import GRU, LSTM
from .sequential import Flatten, LastStep, Sequential
from .threads import get_num_threads, set_num_threads
from .tracing import Trace, trace
from .training import Batch, History, train

__version__ = "0.1.0"

__all__ = [
    "GRU",
    "LSTM",
    "RGCN",
    "Adam",
    "Batch",
    "Dropout",
    "Flatten",
    "FrequencyConv",
    "FrequencyPool",
    "GradientError",
    "Graph",
    "History",
    "LastStep",
    "Layer",
    "Linear",
    "Loss",
    "NnliteError",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Standardize",
    "Stream",
    "Tanh",
    "Trace",
    "binary_cross_entropy",
    "cross_entropy",
    "fit",
    "get_num_threads",
    "gradcheck",
    "load",
    "pad",
    "set_num_threads",
    "squared_error",
    "trace",
    "train",
]
