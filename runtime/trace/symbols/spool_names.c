#include "trace/symbols/spool_names.h"

#include "base/files.h"
#include "spool/reader/reader_state.h"
#include "trace/symbols/names.h"
#include "trace/symbols/symbols.h"

#include <stdio.h>
#include <string.h>

#define CUT_MARK "\n..."

/* MPI's C++ binding lies in headers, so it gets inlined into the program. */
static const struct frame *callers_frame(const struct frames *frames)
{
    size_t i = 0;

    while (i + 1 < frames->count && strncmp(frames->items[i].function, "MPI::", 5) == 0)
        i++;
    return &frames->items[i];
}

/* GCC makes a function such as "solve._omp_fn.0" of a parallel region, and inlines others into it.
 */
static const struct frame *openmp_frame(const struct frames *frames, struct frame *copy,
                                        char function[SITE_TEXT_LIMIT])
{
    *copy = frames->items[frames->count - 1];
    if (!strstr(copy->function, "._omp_fn."))
        return frames->items;
    name_from_symbol(copy->function, function);
    copy->function = function;
    return copy;
}

bool name_spool_code(struct reader *spool)
{
    struct process *process = &spool->process;
    struct code *code = &((struct spool_reader *)spool)->file.definitions.code;

    code->describe = describe_stack;
    for (size_t i = 0; i < code->call_sites.count; i++) {
        const struct call_site_block *call = &code->call_sites.items[i];
        const struct site *site =
            call->site < process->sites.count ? &process->sites.items[call->site] : NULL;

        if (!site || !site->name)
            continue;
        if (call->stack && !ARRAY_EXTEND(code->stacks_of_sites, process->sites.count))
            return false;
        if (call->stack)
            code->stacks_of_sites.items[call->site] = call->stack;
        if (call->location == LOCATION_UNKNOWN)
            continue;
        const struct frames *frames = symbols_resolve(code, call->location);
        const struct frame *frame = frames ? callers_frame(frames) : NULL;
        struct frame copy;
        char function[SITE_TEXT_LIMIT];
        if (frames && site->meaning.library == LIBRARY_OPENMP)
            frame = openmp_frame(frames, &copy, function);
        if (!frame || !process_set_site(process, call->site,
                                        (const char *[]){site->name, site->category,
                                                         frame->function, frame->file},
                                        frame->line))
            return false;
    }
    return true;
}

/* False, with the text marked as cut, if it does not fit. */
static bool add_frame(char *text, size_t *length, const struct frame *frame)
{
    char *at = text + *length;
    size_t room = STACK_TEXT_LIMIT - sizeof CUT_MARK - *length;
    const char *joint = *length ? "\n" : "";
    int added = *frame->file ? snprintf(at, room, "%s%s (%s:%u)", joint, frame->function,
                                        path_file_name(frame->file), frame->line)
                             : snprintf(at, room, "%s%s", joint, frame->function);
    bool fits = added >= 0 && (size_t)added < room;

    if (fits)
        *length += (size_t)added;
    else
        memcpy(at, CUT_MARK, sizeof CUT_MARK);
    return fits;
}

char *describe_stack(const struct code *code, uint32_t stack)
{
    uint64_t locations[STACK_DEPTH_LIMIT];
    size_t count = code_stack(code, stack, locations), length = 0;
    char *text = calloc(1, STACK_TEXT_LIMIT);
    bool fits = text;

    for (size_t i = 0; fits && i < count; i++) {
        const struct frames *frames = symbols_resolve(code, locations[i]);

        if (!frames) {
            free(text);
            return NULL;
        }
        for (size_t inlined = 0; fits && inlined < frames->count; inlined++)
            fits = add_frame(text, &length, &frames->items[inlined]);
    }
    char *fitted = text ? realloc(text, strlen(text) + 1) : NULL;
    return fitted ? fitted : text;
}
