"""Builds a C program for an emulated chip and runs it. The tests use this too.

A program may use printf, and on all but the AVR it may open files in `folder`. With
chip/counter.h it can count its own instructions.
"""

import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

SUPPORT = Path(__file__).parent / "chip"
FLAGS = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror"]
QUIET = ["-display", "none", "-serial", "none", "-monitor", "none"]
COUNTING = ["-icount", "shift=0"]
SECONDS = 300


class Target(NamedTuple):
    compiler: list[str]  # with the options that choose the processor
    board: list[str]  # what else a program needs to run on the emulator
    emulator: list[str]  # the program's path is added to it
    small_library: tuple[str, ...] = ()  # the C library of a real firmware


def cortex_m(options: str, machine: str, megahertz: int, link: str = "") -> Target:
    return Target(
        ["arm-none-eabi-gcc", "-mthumb", *options.split()],
        [
            f"-DBOARD_MHZ={megahertz}",
            str(SUPPORT / "cortex_m.c"),
            "--specs=rdimon.specs",
            f"-Wl,--section-start=.vectors=0{link}",
        ],
        ["qemu-system-arm", "-M", machine, *QUIET, *COUNTING, "-semihosting", "-kernel"],
        ("--specs=nano.specs",),
    )


RISCV_MEMORY = {
    "__flash": 0x8000_0000,
    "__flash_size": 0x100_0000,
    "__ram": 0x8100_0000,
    "__ram_size": 0x100_0000,
    "__stack_size": 0x1_0000,
}
RISCV_SEMIHOSTING = ["-chardev", "stdio,id=out", "-semihosting-config", "enable=on,chardev=out"]
TARGETS = {
    "m4f": cortex_m("-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16", "mps2-an386", 25),
    "m55": cortex_m(
        "-mcpu=cortex-m55 -mfloat-abi=hard", "mps3-an547", 32, ",-Ttext-segment=0x1000000"
    ),
    "m3": cortex_m("-mcpu=cortex-m3", "mps2-an385", 25),
    # QEMU's only M0 board has 16 kB of RAM, so the M0+'s code runs on the M3's board.
    "m0plus": cortex_m("-mcpu=cortex-m0plus", "mps2-an385", 25),
    "rv32imc": Target(
        ["riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32", "--specs=picolibc.specs"],
        [
            "--oslib=semihost",
            "--crt0=semihost",
            *(f"-Wl,--defsym={name}={value:#x}" for name, value in RISCV_MEMORY.items()),
        ],
        [
            *["qemu-system-riscv32", "-M", "virt", "-bios", "none"],
            *[*QUIET, *COUNTING, *RISCV_SEMIHOSTING, "-kernel"],
        ],
        ["-Wl,--defsym=__flash_size=0x1000000"],  # the default is 64 kB
    ),
    "avr": Target(
        ["avr-gcc", "-mmcu=atmega1284p"],
        [str(SUPPORT / "avr.c")],
        ["simavr", "-m", "atmega1284p", "-f", "16000000"],
    ),
    "neon": Target(["aarch64-linux-gnu-gcc"], ["-static"], ["qemu-aarch64"]),
    "avx2": Target(["cc", "-mavx2"], [], []),
    "host": Target(["cc"], [], []),
}
CORES = ("m4f", "m55", "m3", "m0plus", "rv32imc")


def available(core: str) -> bool:
    """Whether this computer can build and run programs for the core."""
    target = TARGETS[core]
    if core == "avx2":
        cpu = Path("/proc/cpuinfo")
        if platform.machine() != "x86_64" or not cpu.exists() or "avx2" not in cpu.read_text():
            return False
    return all(shutil.which(tool) for tool in target.compiler[:1] + target.emulator[:1])


def _call(command, folder=None) -> subprocess.CompletedProcess:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=SECONDS
    )
    if done.returncode:
        output = f"{done.stdout[-2000:]}{done.stderr[:4000]}"
        raise RuntimeError(f"{' '.join(words)} gave status {done.returncode}:\n{output}")
    return done


def _build(core: str, sources, include, flags, program: Path) -> None:
    folders = [f"-I{folder}" for folder in (*include, SUPPORT)]
    _call([*TARGETS[core].compiler, *FLAGS, *folders, *sources, *flags, "-lm", "-o", program])


def run(core: str, sources, include=(), flags=(), folder=None) -> str:
    """Compiles the C files with the `include` folders, runs them, and returns what they print."""
    target = TARGETS[core]
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "program.elf")
        _build(core, sources, include, [*target.board, *flags], program)
        done = _call([*target.emulator, program], folder)
    if core == "avr":  # simavr colours each line, and shows its newline as a dot
        return "".join(f"{line}\n" for line in re.findall(r"\x1b\[32m(.*?)\.?\n", done.stderr))
    return done.stdout


class Size(NamedTuple):
    flash: int  # bytes
    ram: int  # bytes of static variables
    symbols: set[str]  # all that was linked, from libraries too


def size(core: str, sources, entry_points, include=(), flags=()) -> Size:
    """What these functions of the C files take in a firmware, with all that they call."""
    target = TARGETS[core]
    kept = ",".join(f"-u,{name}" for name in entry_points)
    only_those = [
        *["-nostartfiles", "-ffunction-sections", "-fdata-sections"],
        f"-Wl,--gc-sections,-e,{entry_points[0]},{kept}",
    ]
    tools = target.compiler[0].removesuffix("gcc")
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "firmware.elf")
        _build(core, sources, include, [*target.small_library, *only_those, *flags], program)
        row = _call([f"{tools}size", program]).stdout.splitlines()[1]
        names = _call([f"{tools}nm", "--just-symbols", program]).stdout.split()
    text, data, zeroed = map(int, row.split()[:3])
    return Size(text + data, data + zeroed, set(names))
