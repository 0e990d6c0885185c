/* What the fuzz targets do with whatever their reader makes of the input. */
#ifndef RANKWEAVE_TESTS_FUZZ_EXERCISE_H
#define RANKWEAVE_TESTS_FUZZ_EXERCISE_H

#include "trace/model/reader.h"

enum {
    FUZZED_RANK_LIMIT = 8
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file in memory, emptied on each call. */
int scratch_file(void);

/* Runs the status analysis and the pipeline, with options that `choice` picks, and closes the
 * readers. Their ranks must be rising, and below FUZZED_RANK_LIMIT. */
void exercise(struct reader **readers, size_t count, size_t choice);

#endif
