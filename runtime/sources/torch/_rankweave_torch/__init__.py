"""Traces PyTorch from inside an unmodified program. entry.c loads this while torch is imported."""

from __future__ import annotations

import sys

LIBRARY: str  # The loader has set it to the path of librankweave-torch.

from . import (  # noqa: E402
    ending,
    imports,
    labels,
    native,
    operations,
    patching,
    structure,
    waits,
    world,
)

KNOWN_VERSIONS = ((2, 4), (3, 0))


def _attach() -> None:
    torch = sys.modules["torch"]
    version = str(getattr(torch, "__version__", "unknown"))
    try:
        first, beyond = KNOWN_VERSIONS
        if not first <= tuple(map(int, version.split(".")[:2])) < beyond:
            raise NotImplementedError("we know 2.4 and its successors before 3.0")
        patching.hide_from_compiler(torch)
        structure.attach(torch)
        if torch.distributed.is_available():
            operations.check(torch)
            waits.attach(torch)
            world.attach(torch)
            labels.attach(torch)
        ending.attach()
    except Exception as error:
        patching.undo_all()
        imports.forget_all()
        # A launcher has said it for its workers.
        if ending.is_first_to_import():
            native.say_once(f"PyTorch {version} is left alone and not traced: {error!r}")


imports.after_current_import("torch", patching.harmless(_attach))
