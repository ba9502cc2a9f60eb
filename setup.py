"""Builds the compiled core. GRIDABS_CHECKED=1 turns its bounds checks on."""

import os
import sys

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

checked = os.environ.get("GRIDABS_CHECKED") == "1"
# Fused multiply-adds round differently, which would make seeded results depend on the processor.
flags = [] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off"]

core = Extension(
    "gridabs._core",
    ["gridabs/_core.pyx"],
    include_dirs=[np.get_include()],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    extra_compile_args=flags,
)

setup(
    ext_modules=cythonize(
        core,
        force=True,  # Cython does not notice a change of directives
        compiler_directives={
            "language_level": 3,
            "boundscheck": checked,
            "initializedcheck": checked,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": not checked,
        },
    )
)
