/* The module that samples. The recorder loads it privately, and only when that is asked for. */
#ifndef RANKWEAVE_MODULES_SAMPLE_MODULE_H
#define RANKWEAVE_MODULES_SAMPLE_MODULE_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

#define SAMPLE_MODULE_FILE "librankweave-sample.so." RANKWEAVE_VERSION
#define SAMPLE_MODULE_ENTRY "rankweave_private_sample_module"

struct sample_request {
    uint32_t hz; /* 0 for scheduling alone */
    bool counts;
    /* Gets what cannot be measured and why, which is "" if all can. */
    void (*report_missing)(const char *text, bool deserves_warning);
};

struct sample_module {
    /* Goes on until the session ends. Does nothing if it has started already. */
    void (*start)(const struct sample_request *request);
};

extern const struct sample_module sample_module PRIVATE_EXPORT(sample_module);

#endif
