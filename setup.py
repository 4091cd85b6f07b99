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
RUNTIME = "nnlite/runtime"
NOT_IN_THE_WHEEL = ("nnl_float.h", "nnl_thumb2.h", "nnl_helium.h", "nnl_thumb1.h")
PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")

INSTRUCTION_SETS = {"baseline": []}
if PLATFORM.endswith("x86_64") and not MSVC:
    INSTRUCTION_SETS["avx2"] = ["-mavx2", "-mfma"]
    INSTRUCTION_SETS["avx512"] = ["-mavx512f", "-mavx512dq", "-mfma"]
INTEGER_FLAGS = {"avx512": ["-mavx512bw", "-mavx512vnni", "-DNNL_AVX512"]}
FLAGS = [] if MSVC else ["-O3", "-g0", "-fno-math-errno", "-fno-strict-aliasing", "-fno-wrapv"]


def stub(package: str, source: str, name: str) -> str:
    """A source for one variant, because cythonize merges the flags of those that share one."""
    path = Path("build", "stubs", package.replace(".", "_"), f"{name}.pyx")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'include "{Path(source).name}"\n')
    return path.as_posix()


def variant(package: str, source: str, isa: str, precision: str) -> Extension:
    name = f"_{isa}_{precision}"
    macros = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
    if precision == "float64":
        macros.append(("NNLITE_F64", "1"))
    return Extension(
        f"{package}.{name}",
        [stub(package, source, name)],
        include_dirs=[*INCLUDE, numpy.get_include()],
        define_macros=macros,
        extra_compile_args=FLAGS + INSTRUCTION_SETS[isa],
        depends=[path.as_posix() for path in Path(INCLUDE[0]).glob("*.h")],
    )


def integer_variant(isa: str) -> Extension:
    """The exported integer runtime, for nnlite.quantize."""
    headers = [path for path in Path(RUNTIME).glob("*.h") if path.name not in NOT_IN_THE_WHEEL]
    return Extension(
        f"nnlite.kernels._{isa}_int8",
        [stub("nnlite.kernels", "integer.pxi", f"_{isa}_int8")],
        include_dirs=[RUNTIME],
        extra_compile_args=FLAGS + INSTRUCTION_SETS[isa] + INTEGER_FLAGS.get(isa, []),
        depends=[path.as_posix() for path in headers],
    )


extensions = [
    Extension("nnlite.kernels._cpu", ["nnlite/kernels/_cpu.pyx"], extra_compile_args=FLAGS),
    Extension("nnlite.kernels._rows", ["nnlite/kernels/_rows.pyx"], extra_compile_args=FLAGS),
]
extensions += [
    variant(package, source, isa, precision)
    for package, source in PACKAGES.items()
    for isa in INSTRUCTION_SETS
    for precision in ("float32", "float64")
]
extensions += [integer_variant(isa) for isa in INSTRUCTION_SETS]
extensions.append(
    Extension(
        "nnlite.dsp.runtime._parts",
        ["dsp/runtime/_parts.pyx"],
        include_dirs=[RUNTIME, "dsp/runtime"],
        extra_compile_args=FLAGS,
        depends=[path.as_posix() for path in Path().glob("*/runtime/*.h")],
    )
)
directives = {"language_level": 3, "cdivision": True, "binding": False, "auto_pickle": False}
setup(
    ext_modules=cythonize(
        extensions, include_path=INCLUDE, build_dir="build/c", compiler_directives=directives
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
