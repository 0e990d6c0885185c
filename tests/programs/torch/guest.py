"""Uses the parts of PyTorch that look at its own functions, and prints what they give."""

import copy
import io
import json
import os
import pickle
import sys

import torch
from torch import nn
from torch.profiler import record_function


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 4), nn.ReLU())

    def forward(self, x):
        with record_function("block"):
            return self.layers(x) + 1


def graphs_of(function, in_place=False, **options):
    graphs = []

    def backend(graph, inputs):
        graphs.append([node.op for node in graph.graph.nodes])
        return graph

    torch._dynamo.reset()
    if in_place:
        function.compile(backend=backend, **options)
    compiled = function if in_place else torch.compile(function, backend=backend, **options)
    return [compiled(torch.ones(4)).tolist() for _ in range(2)], graphs


def with_break(x):
    y = model(x)
    print(end="")
    return model(y)


def scripted(x: torch.Tensor):
    with torch.autograd.profiler.record_function("scripted"):
        return x + 1


torch.manual_seed(0)
model, hooked = Block(), Block()
hooked.layers.register_forward_hook(lambda module, inputs, output: output * 2)
with torch.profiler.profile() as profile:
    model(torch.ones(4)).sum().backward()
saved = io.BytesIO()
torch.save(model.state_dict(), saved)

outer, inner = record_function("outer"), record_function("inner")
outer.__enter__(), inner.__enter__(), outer.__exit__(None, None, None)
inner.__exit__(None, None, None)

facts = {
    "whole": graphs_of(model, fullgraph=True),
    "hooked": graphs_of(hooked, fullgraph=True),
    "in_place": graphs_of(copy.deepcopy(model.layers), in_place=True, fullgraph=True),
    "hooked_in_place": graphs_of(copy.deepcopy(hooked.layers), in_place=True),
    "broken": graphs_of(with_break),
    "script": torch.jit.script(scripted)(torch.ones(1)).tolist(),
    "fx": [node.op for node in torch.fx.symbolic_trace(model.layers).graph.nodes],
    "export": len(torch.export.export(model.layers, (torch.ones(4),)).graph.nodes),
    "profile": sorted(event.name for event in profile.events()),
    "copies": [str(copy.deepcopy(model)), str(pickle.loads(pickle.dumps(model)))],
    "saved": len(saved.getvalue()),
    "save": pickle.loads(pickle.dumps(torch.save)) is torch.save,
    "site": getattr(sys.modules.get("sitecustomize"), "MARK", None),
    "path": [os.environ.get("PYTHONPATH"), [p for p in sys.path if not p.startswith("/tmp/tmp")]],
    "main": sorted(name for name in globals() if not name.startswith("__")),
}
print(json.dumps(facts))
