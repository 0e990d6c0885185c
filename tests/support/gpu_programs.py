"""The programs of tests/gpu, which are built only where the CUDA toolkit is found."""

import pytest

from support.build import BUILD

FOLDER = BUILD / "tests" / "gpu"
# On a machine with a GPU, this makes NVIDIA's libraries find none.
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def gpu_program(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"this build has no {name}, for want of the CUDA toolkit")
    return FOLDER / name
