"""Runs a bare network's C on an emulated chip, a step at a time. The tests use this too."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import chips
import numpy as np

from nnlite.runtime import lower, network_source
from nnlite.runtime.source import table


class Steps(NamedTuple):
    y: np.ndarray  # (steps, ...), float32 or int32 as the input was
    exponents: np.ndarray  # (steps,), for integers
    instructions: int  # of an average step


def write_network(folder: Path, program, int8: bool) -> None:
    """Writes network.h and the runtime's headers."""
    source = network_source(program, int8)
    sizes = {"MEMORY": source.memory, "WORK": source.work, "NARROW": source.narrow}
    sizes |= {"INPUTS": program.inputs, "OUTPUTS": program.outputs}
    defines = "".join(f"#define {name} {value}\n" for name, value in sizes.items())
    for name, text in (source.headers | {"network.h": source.text + defines}).items():
        (folder / name).write_text(text)


def run(core: str, net, x, exponents=None, int8=True, flags=()) -> Steps:
    """x (steps, ...) is floats, or with `exponents` (steps,) it is integers."""
    program = lower(net, x.shape[1:])
    dtype = np.float32 if exponents is None else np.int32
    inputs = ["#include <stdint.h>", f"#define STEPS {len(x)}", table("inputs", x.astype(dtype))]
    if exponents is not None:
        inputs += ["#define INTEGER_INPUTS", table("exponents", np.int16(exponents))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_network(folder, program, int8)
        (folder / "inputs.h").write_text("\n".join(inputs) + "\n")
        *words, instructions = chips.run(core, [chips.SUPPORT / "steps.c"], [folder], flags).split()
    rows = np.array(words).reshape(-1, 1 + program.outputs)
    bits = np.array([int(word, 16) for word in rows[:, 1:].ravel()], np.uint32)
    y = bits.view(dtype).reshape(len(rows), *program.output_shape)
    return Steps(y, rows[:, 0].astype(np.int32), int(instructions))
