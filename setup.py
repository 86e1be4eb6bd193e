"""Builds the C core. The rest of the packaging is in pyproject.toml."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCES = {
    "_core": ["build_avx512", "build_avx2", "build_portable", "dispatch", "forward_backward", "search"],
    "_changes": ["changes"],
    "_nbest": ["nbest"],
}
# No -march: the processor is asked at run time, so that a wheel runs on other machines than its builder.
FLAGS = ["-O3", "-fno-math-errno", "-fno-strict-aliasing", "-ffp-contract=fast", "-fopenmp-simd", "-fvisibility=hidden"]

extensions = [
    Extension(
        f"kae.{module}",
        [f"csrc/{module}.pyx", *(f"csrc/{name}.c" for name in names)],
        include_dirs=["csrc"],
        depends=sorted(str(header) for header in Path("csrc").glob("*.h")),
        extra_compile_args=FLAGS,
    )
    for module, names in SOURCES.items()
]
setup(ext_modules=cythonize(extensions, build_dir="build/cython", quiet=True))
