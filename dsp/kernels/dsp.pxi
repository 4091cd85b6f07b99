# The DSP kernels. setup.py compiles this once for each instruction set and precision.

include "vector.pxi"
include "butterflies.pxi"
include "fft.pxi"
include "spectral.pxi"
include "temporal.pxi"
include "floor.pxi"
include "goodness.pxi"
include "iq.pxi"
include "sensors.pxi"
