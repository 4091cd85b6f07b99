"""Small recurrent and graph networks, written from scratch in NumPy and Cython."""

from .adam import Adam
from .batching import fit, pad
from .convolution import Conv1d, FrequencyConv
from .dense import Linear
from .errors import GradientError, NnliteError
from .gradients import gradcheck
from .graph import RGCN, Graph
from .layer import Layer, Stream
from .losses import Loss, binary_cross_entropy, cross_entropy, squared_error
from .modelfile import load
from .onnx import from_onnx, to_onnx
from .pointwise import Dropout, ReLU, Sigmoid, Softmax, Standardize, Tanh
from .pooling import FrequencyPool, MaxPool1d, TimePool
from .quantization import Quantized, quantize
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
    "Conv1d",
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
    "MaxPool1d",
    "NnliteError",
    "Quantized",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Standardize",
    "Stream",
    "Tanh",
    "TimePool",
    "Trace",
    "binary_cross_entropy",
    "cross_entropy",
    "fit",
    "from_onnx",
    "get_num_threads",
    "gradcheck",
    "load",
    "pad",
    "quantize",
    "set_num_threads",
    "squared_error",
    "to_onnx",
    "trace",
    "train",
]
