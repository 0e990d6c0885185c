/* A set of CPUs, and its text as the kernel writes it: "0-3,8". */
#ifndef RANKWEAVE_BASE_CPU_LIST_H
#define RANKWEAVE_BASE_CPU_LIST_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CPU_LIMIT = 8192,
    CPU_LIST_TEXT_SIZE = 4096
};

/* Laid out as the mask of sched_getaffinity(). A zeroed one is empty. */
struct cpu_list {
    uint64_t words[CPU_LIMIT / 64];
};

/* Ignores a number that is out of range. */
void cpu_list_add(struct cpu_list *list, int64_t cpu);
size_t cpu_list_count(const struct cpu_list *list);
bool cpu_list_lies_within(const struct cpu_list *list, const struct cpu_list *other);

/* False if it is too long. */
bool cpu_list_write(const struct cpu_list *list, char text[CPU_LIST_TEXT_SIZE]);
/* Adds the CPUs of the text. False if it is no such text. */
MUST_CHECK bool cpu_list_read(struct cpu_list *list, const char *text);

#endif
