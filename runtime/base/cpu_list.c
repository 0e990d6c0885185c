#include "base/cpu_list.h"

#include "base/compiler.h"

#include <stdio.h>
#include <stdlib.h>

static bool has(const struct cpu_list *list, int cpu)
{
    return cpu < CPU_LIMIT && list->words[cpu / 64] >> cpu % 64 & 1;
}

void cpu_list_add(struct cpu_list *list, int64_t cpu)
{
    if (cpu >= 0 && cpu < CPU_LIMIT)
        list->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

size_t cpu_list_count(const struct cpu_list *list)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(list->words); i++)
        count += (size_t)__builtin_popcountll(list->words[i]);
    return count;
}

bool cpu_list_lies_within(const struct cpu_list *list, const struct cpu_list *other)
{
    for (size_t i = 0; i < COUNT_OF(list->words); i++)
        if (list->words[i] & ~other->words[i])
            return false;
    return true;
}

bool cpu_list_write(const struct cpu_list *list, char text[CPU_LIST_TEXT_SIZE])
{
    int length = 0;

    *text = '\0';
    for (int cpu = 0; cpu < CPU_LIMIT; cpu++) {
        int first = cpu;

        if (!has(list, cpu))
            continue;
        if (length > CPU_LIST_TEXT_SIZE - 32)
            return false;
        while (has(list, cpu + 1))
            cpu++;
        length += snprintf(text + length, 16, "%s%d", length ? "," : "", first);
        if (cpu > first)
            length += snprintf(text + length, 16, "-%d", cpu);
    }
    return true;
}

static const char *read_cpu(const char *text, long *cpu)
{
    char *rest;

    *cpu = strtol(text, &rest, 10);
    return *text >= '0' && *text <= '9' && *cpu < CPU_LIMIT ? rest : NULL;
}

bool cpu_list_read(struct cpu_list *list, const char *text)
{
    do {
        long first, last;

        text = read_cpu(text, &first);
        last = first;
        if (text && *text == '-')
            text = read_cpu(text + 1, &last);
        if (!text || last < first || (*text && *text != ','))
            return false;
        while (first <= last)
            cpu_list_add(list, first++);
    } while (*text++);
    return true;
}
