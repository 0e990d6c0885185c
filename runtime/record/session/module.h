/* Loads the module that writes traces. */
#ifndef RANKWEAVE_RECORD_SESSION_MODULE_H
#define RANKWEAVE_RECORD_SESSION_MODULE_H

#include "base/compiler.h"
#include "modules/gather_module.h"

/* NULL on failure; only then is `problem` set, to the reason. Once all destructors have run,
 * loading a library would initialise those it needs a second time: whoever needs it that late also
 * calls this before. */
MUST_CHECK const struct gather_module *module_load(const char **problem)
    PRIVATE_EXPORT(module_load);
/* Where our libraries are, with its slash, or "". */
const char *module_folder(void) PRIVATE_EXPORT(module_folder);
/* Loads another module from our folder. */
MUST_CHECK const void *module_find(const char *file, const char *entry, const char **problem)
    PRIVATE_EXPORT(module_find);

#endif
