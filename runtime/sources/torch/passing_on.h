/* Finds the function of PyTorch's whose place one of ours has taken. */
#ifndef RANKWEAVE_SOURCES_TORCH_PASSING_ON_H
#define RANKWEAVE_SOURCES_TORCH_PASSING_ON_H

#include "base/compiler.h"

/* For what _rankweave_torch/native.py calls through ctypes. It holds the GIL meanwhile. */
#define FOR_PYTHON(name) PRIVATE_EXPORT(torch_##name)

/* `own` is our function of that name. NULL if no other loaded file has one. Keeps errno. */
void *displaced_function(const char *name, const void *own);

#endif
