"""Instructions for one step of integer networks on five emulated cores: python bench/integers.py

A step is counted from floats to floats, so the integer entry point takes a little less.
"""

import chips
import numpy as np
import steps

import nnlite
from nnlite.runtime import lower
from nnlite.tasks.report import table

STEPS = 20
# For LSTM(40, 64), in the order of chips.CORES. CMSIS-NN 99f736a6 is arm_lstm_unidirectional_s8.
CMSIS_NN = (87_000, 30_400, 115_000, 239_000, 169_000)
OTHER_SIZES = [
    nnlite.GRU(38, 64),
    nnlite.GRU(64, 64),
    nnlite.GRU(57, 101),
    nnlite.GRU(23, 51),
    nnlite.GRU(17, 45),
    nnlite.GRU(13, 27),
    nnlite.LSTM(20, 150),
    nnlite.LSTM(33, 47),
    nnlite.LSTM(4, 64),
    nnlite.LSTM(19, 37),
    nnlite.LSTM(13, 27),
]


def instructions(core: str, layer) -> int:
    """For an average step on noise, once the chip has given the same bits as this computer."""
    x = np.random.default_rng(0).standard_normal((STEPS, layer.input_size), dtype=np.float32)
    chip = steps.run(core, layer, x)
    if not np.array_equal(chip.y, nnlite.quantize(layer).stream().push(x)):
        raise SystemExit(f"{core} gives other answers than nnlite.quantize for {layer!r}")
    return chip.instructions


def main() -> None:
    rows = []
    for core, theirs in zip(chips.CORES, CMSIS_NN, strict=True):
        ours = instructions(core, nnlite.LSTM(40, 64))
        rows.append({"Core": core, "LSTM 40→64": ours, "CMSIS-NN": theirs, "Ratio": theirs / ours})
    print(table(rows, 2), end="\n\n")

    rows = []
    for layer in OTHER_SIZES:
        count = instructions("m4f", layer)
        each = count / lower(layer, (layer.input_size,)).multiply_adds
        name = f"{layer.name} {layer.input_size}→{layer.hidden_size}"
        rows.append({"On the M4F": name, "Instructions": count, "For each multiply-add": each})
    print(table(rows, 2))


if __name__ == "__main__":
    main()
