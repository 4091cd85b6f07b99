# The engine's kernels. setup.py compiles this once for each instruction set and precision.

include "vector.pxi"
include "matmul.pxi"
include "cells.pxi"
include "recurrent.pxi"
include "sweep.pxi"
include "dense.pxi"
include "convolution.pxi"
include "graph.pxi"
include "pointwise.pxi"
include "pooling.pxi"
include "losses.pxi"
include "adam.pxi"
