"""Finds the rank's place on the parallel axes. A group that is named for an axis gives a label."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from . import groups, patching

AXIS_OF_DIMENSION = {
    name: axis
    for axis, names in {
        "dp": "dp ddp fsdp dp_shard dp_replicate replicate shard data data_parallel batch",
        "tp": "tp tensor tensor_parallel",
        "pp": "pp pipe pipeline pipeline_parallel",
        "cp": "cp context context_parallel",
        "ep": "ep expert expert_parallel",
    }.items()
    for name in names.split()
}

_known_axes: set[str] = set()


def _name_axis(axis: str, members: Sequence[int]) -> None:
    """The first to name an axis holds: a mesh is made before its slices and their users."""
    if axis not in _known_axes:
        _known_axes.add(axis)
        groups.define(axis, members)


def _name_dimensions(axis: str, mesh: Any, dimensions: Sequence[int]) -> None:
    if axis not in _known_axes and (place := mesh.get_coordinate()) is not None:
        index = tuple(slice(None) if i in dimensions else at for i, at in enumerate(place))
        _name_axis(axis, mesh.mesh[index].flatten().tolist())


def _take_mesh(args: Any, kwargs: Any) -> None:
    mesh, dist = args[0], sys.modules["torch.distributed"]
    axes = [AXIS_OF_DIMENSION.get(str(name).lower()) for name in mesh.mesh_dim_names or ()]
    if dist.is_initialized() and hasattr(mesh, "_coordinate_on_dim"):
        for axis in filter(None, axes):
            _name_dimensions(axis, mesh, [i for i, other in enumerate(axes) if other == axis])


def _take_group(axis: str, attribute: str) -> patching.Decorator:
    def take(args: Any, kwargs: Any) -> None:
        dist = sys.modules["torch.distributed"]
        group = getattr(args[0], attribute, None) or dist.group.WORLD
        if isinstance(group, dist.ProcessGroup):
            _name_axis(axis, dist.get_process_group_ranks(group))

    return patching.followed_by(take)


def _take_sharding(args: Any, kwargs: Any) -> None:
    if mesh := getattr(getattr(args[0], "mesh_info", None), "mesh", None):
        _name_dimensions("dp", mesh, range(mesh.ndim))


def _take_tensor_parallelism(args: Any, kwargs: Any) -> None:
    if mesh := (args[1] if len(args) > 1 else kwargs.get("device_mesh")):
        _name_dimensions("tp", mesh, range(mesh.ndim))


def attach(torch: Any) -> None:
    sharding = patching.followed_by(_take_sharding)
    for module, path, decorator in (
        ("distributed.device_mesh", "DeviceMesh.__init__", patching.followed_by(_take_mesh)),
        ("nn.parallel", "DistributedDataParallel.__init__", _take_group("dp", "process_group")),
        (
            "distributed.fsdp",
            "FullyShardedDataParallel.__init__",
            _take_group("dp", "process_group"),
        ),
        ("distributed.fsdp._fully_shard._fsdp_param_group", "FSDPParamGroup.__init__", sharding),
        ("distributed.pipelining.stage", "_PipelineStageBase.__init__", _take_group("pp", "group")),
        (
            "distributed.tensor.parallel.api",
            "parallelize_module",
            patching.followed_by(_take_tensor_parallelism),
        ),
    ):
        patching.wrap_if_imported(f"torch.{module}", path, decorator)


def forget_parent() -> None:
    _known_axes.clear()
