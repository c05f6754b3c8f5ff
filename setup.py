"""Compile `_core.pyx` once for each instruction set; `facedet.isa` picks one at import."""

import os
import sysconfig
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512vl", "-mavx512dq", "-mavx512vnni"]


def instruction_sets() -> dict[str, list[str]]:
    """The paths that the target platform can have, each with its compiler flags."""
    paths: dict[str, list[str]] = {"portable": []}
    target = os.environ.get("ARCHFLAGS", PLATFORM)  # macOS names the target there
    x86, arm = (
        any(name in target for name in names) for names in (("x86_64", "amd64"), ("arm64", "aarch64"))
    )
    if x86 and not arm:
        paths["avx2"] = ["/arch:AVX2"] if MSVC else AVX2
        paths["avx512"] = ["/arch:AVX512"] if MSVC else AVX512
    elif arm and not x86 and not MSVC:
        paths["neon"] = ["-march=armv8.2-a+dotprod"]
    only = os.environ.get("FACEDET_BUILD_ISA")
    return {name: paths[name] for name in only.split(",")} if only else paths


def extension(name: str, source: str, isa: str, flags: list[str]) -> Extension:
    # Without contraction, float arithmetic rounds alike with and without FMA.
    common = [] if MSVC else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
    module = Extension(
        f"facedet.{name}",
        [f"src/facedet/{source}"],
        include_dirs=["src/facedet/kernels"],
        depends=sorted(glob("src/facedet/kernels/simd/*.h")),
        py_limited_api=True,
    )
    (module,) = cythonize([module], build_dir=f"build/cython/{name}")
    # Cython remembers the settings that it first saw for a source, and these builds share theirs.
    module.define_macros = [("Py_LIMITED_API", "0x030B0000"), (f"FACEDET_{isa.upper()}", "1")]
    module.extra_compile_args = common + flags
    return module


setup(
    ext_modules=[
        extension("_cpu", "_cpu.pyx", "portable", []),
        *(extension(f"_core_{isa}", "_core.pyx", isa, flags) for isa, flags in instruction_sets().items()),
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)
