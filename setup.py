"""Compiles each package's kernels once for every instruction set and precision."""

import os
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

PACKAGES = {
    "nnlite.kernels": "nnlite/kernels/engine.pxi",
    "nnlite.dsp.kernels": "dsp/kernels/dsp.pxi",
}
INCLUDE = ["nnlite/kernels", "dsp/kernels"]
PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")

INSTRUCTION_SETS = {"baseline": []}
if PLATFORM.endswith("x86_64") and not MSVC:
    INSTRUCTION_SETS["avx2"] = ["-mavx2", "-mfma"]
    INSTRUCTION_SETS["avx512"] = ["-mavx512f", "-mavx512dq", "-mfma"]
FLAGS = [] if MSVC else ["-O3", "-g0", "-fno-math-errno", "-fno-strict-aliasing", "-fno-wrapv"]


def variant(package: str, source: str, isa: str, precision: str) -> Extension:
    # A stub of its own, because cythonize merges the flags of extensions that share a source.
    name = f"_{isa}_{precision}"
    stub = Path("build", "stubs", package.replace(".", "_"), f"{name}.pyx")
    if not stub.exists():
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.write_text(f'include "{Path(source).name}"\n')
    macros = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
    return Extension(
        f"{package}.{name}",
        [stub.as_posix()],
        include_dirs=[*INCLUDE, numpy.get_include()],
        define_macros=macros + [("NNLITE_F64", "1")] * (precision == "float64"),
        extra_compile_args=FLAGS + INSTRUCTION_SETS[isa],
        depends=[path.as_posix() for path in Path(INCLUDE[0]).glob("*.h")],
    )


extensions = [
    Extension("nnlite.kernels._cpu", ["nnlite/kernels/_cpu.pyx"], extra_compile_args=FLAGS)
]
extensions += [
    variant(package, source, isa, precision)
    for package, source in PACKAGES.items()
    for isa in INSTRUCTION_SETS
    for precision in ("float32", "float64")
]
directives = {"language_level": 3, "cdivision": True, "binding": False, "auto_pickle": False}
setup(
    ext_modules=cythonize(
        extensions, include_path=INCLUDE, build_dir="build/c", compiler_directives=directives
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
