/* What the tests on a real GPU share. They read a JSON trace by its lines, to need no library. */
#ifndef RANKWEAVE_TESTS_REAL_GPU_H
#define RANKWEAVE_TESTS_REAL_GPU_H

#include "spin.h"
#include "support/check.h"

#include <stdlib.h>

#define CHECK_CUDA(call) CHECK_EQ(call, cudaSuccess)

enum {
    EXIT_SKIPPED = 77,
    SLICE_LIMIT = 1024
};

struct slices {
    int count;
    struct slice {
        double start_us, end_us, track, bytes;
    } items[SLICE_LIMIT];
};

static inline void skip_without_gpu(void)
{
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);

    if (error || !count) {
        printf("skipped, as there is no GPU: %s\n", cudaGetErrorString(error));
        exit(EXIT_SKIPPED);
    }
}

static inline double number_after(const char *line, const char *key)
{
    const char *at = strstr(line, key);

    return at ? strtod(at + strlen(key), NULL) : -1;
}

static inline int compare_starts(const void *a, const void *b)
{
    double difference = ((const struct slice *)a)->start_us - ((const struct slice *)b)->start_us;

    return (difference > 0) - (difference < 0);
}

/* In order of start. */
static inline struct slices slices_in(const char *path, const char *name, const char *category)
{
    struct slices found = {0};
    char named[128], filed[128], *line = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "r");

    snprintf(named, sizeof named, "\"name\":\"%s\"", name);
    snprintf(filed, sizeof filed, "\"cat\":\"%s\"", category);
    if (!CHECK(file))
        return found;
    while (found.count < SLICE_LIMIT && getline(&line, &size, file) > 0) {
        double start_us = number_after(line, "\"ts\":");

        if (strstr(line, "\"ph\":\"X\"") && strstr(line, named) && strstr(line, filed))
            found.items[found.count++] =
                (struct slice){start_us, start_us + number_after(line, "\"dur\":"),
                               number_after(line, "\"tid\":"), number_after(line, "\"bytes\":")};
    }
    free(line);
    fclose(file);
    qsort(found.items, (size_t)found.count, sizeof *found.items, compare_starts);
    return found;
}

#endif
