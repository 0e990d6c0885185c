#include "analysis/mpi/call_log.h"

#include "analysis/mpi/mpi_pass.h"
#include "base/hash.h"
#include "spool/format/record_format.h"
#include "trace/model/names.h"

#include <string.h>

static bool add_frame(struct call_log *log, const char *name, size_t length)
{
    if (!ARRAY_RESERVE(log->draft, log->draft.count + length + 1))
        return false;
    for (size_t i = 0; i < length; i++)
        log->draft.items[log->draft.count++] = (char)(name[i] == ';' ? ':' : name[i]);
    log->draft.items[log->draft.count++] = ';';
    return true;
}

static bool add_name(struct call_log *log, const char *name)
{
    return add_frame(log, name, strlen(name));
}

/* Of "solve (solver.c:41)". */
static size_t length_without_place(const char *line, size_t length)
{
    size_t colon = length - (length > 0);

    while (colon && line[colon - 1] >= '0' && line[colon - 1] <= '9')
        colon--;
    if (!colon || line[length - 1] != ')' || line[colon - 1] != ':')
        return length;
    for (size_t at = colon - 1; at; at--)
        if (line[at] == '(' && line[at - 1] == ' ')
            return at - 1;
    return length;
}

/* It has a line for each frame, innermost first. */
static bool add_stack(struct call_log *log, const char *stack)
{
    for (const char *end = stack + strlen(stack); end > stack;) {
        const char *joint = memrchr(stack, '\n', (size_t)(end - stack));
        const char *line = joint ? joint + 1 : stack;

        if (!(strcmp(line, "...") == 0
                  ? add_name(log, "(truncated)")
                  : add_frame(log, line, length_without_place(line, (size_t)(end - line)))))
            return false;
        end = joint ?: stack;
    }
    return true;
}

static bool is_on_path(const struct site_facts *span)
{
    return span->meaning.kind != KIND_FLOW && span->meaning.kind != KIND_LOCK_HOLD;
}

static bool add_spans_and_caller(struct call_log *log, const struct thread_state *thread,
                                 const struct site *call)
{
    const char *name = "";

    for (size_t i = 0; i < thread->open.count; i++) {
        const struct site_facts *span = thread->open.items[i].facts;

        if (!is_on_path(span))
            continue;
        name = span->meaning.kind == KIND_PROFILER_STEP ? PYTORCH_SERIES : site_name(span->site);
        if (!add_name(log, name))
            return false;
    }
    return !call || !*call->function || strcmp(call->function, name) == 0 ||
           add_name(log, call->function);
}

/* NULL when memory runs out. */
static const char *path_of(struct call_log *log, const struct thread_state *thread,
                           const struct site *call, const char *stack)
{
    log->draft.count = 0;
    log->has_stacks |= stack != NULL;
    if (!(stack ? add_stack(log, stack) : add_spans_and_caller(log, thread, call)) ||
        !add_name(log, site_name(call)))
        return NULL;
    log->draft.items[log->draft.count - 1] = '\0';
    return string_table_intern(&log->paths, log->draft.items);
}

static void start_rank(struct call_log *log, const struct process *process)
{
    log->process = process;
    log->first_tally = log->tallies.count;
    map_free(&log->tally_numbers);
}

/* Its number among the rank's, or NO_TALLY when memory runs out. */
static uint32_t tally_of(struct mpi_pass *pass, const struct thread_state *thread,
                         const struct site_facts *facts, const struct event *event)
{
    struct call_log *log = pass->calls;
    bool has_path = pass->options->wants_call_paths;
    const char *stack = has_path ? details_text(event_details(event), STACK_KEY) : NULL;
    uint64_t key = (uintptr_t)facts;

    if (stack)
        key = hash_add_bytes(key, stack, strlen(stack));
    for (size_t i = 0; has_path && !stack && i < thread->open.count; i++)
        key = hash_add(key, (uintptr_t)thread->open.items[i].facts);
    uint64_t *number = map_insert(&log->tally_numbers, key);

    if (UNLIKELY(number && !*number)) {
        const char *path = has_path ? path_of(log, thread, facts->site, stack) : NULL;

        if ((path || !has_path) &&
            ARRAY_PUSH(log->tallies, (struct call_tally){facts->site, path, 0, UNKNOWN}))
            *number = log->tallies.count - log->first_tally;
    }
    return number && *number ? (uint32_t)MIN(*number - 1, NO_TALLY) : NO_TALLY;
}

static bool mark(struct call_marks *marks, uint32_t segment, uint32_t tally)
{
    uint32_t step = segment - marks->last_segment;

    marks->last_segment = segment;
    for (; step > MARK_STEP_LIMIT; step -= MARK_STEP_LIMIT)
        if (!ARRAY_PUSH(marks->all, (struct call_mark){MARK_STEP_LIMIT, NO_TALLY}))
            return false;
    return ARRAY_PUSH(marks->all, (struct call_mark){step & MARK_STEP_LIMIT, tally & NO_TALLY});
}

void call_log_add(struct mpi_pass *pass, struct thread_state *thread,
                  const struct site_facts *facts, uint32_t segment, int64_t begin_ns,
                  const struct event *event)
{
    struct call_log *log = pass->calls;
    const struct analysis_options *options = pass->options;
    enum library library = facts->meaning.library;

    if (segment <= thread->marks.last_segment || (library && !library_runs_on_threads(library)))
        return;
    if (UNLIKELY(log->process != pass->process))
        start_rank(log, pass->process);
    uint32_t number = tally_of(pass, thread, facts, event);

    if (!mail_check(pass->mail,
                    number != NO_TALLY && mark(&thread->marks, segment, number) &&
                        (!options->take_call || ARRAY_PUSH(thread->marks.begins_ns, begin_ns))) ||
        begin_ns < options->judged.from_ns || begin_ns >= options->judged.to_ns)
        return;
    struct call_tally *tally = &log->tallies.items[log->first_tally + number];

    tally->count += call_count_of(event);
    call_bytes_add(&tally->bytes, call_bytes_of(event));
}

void call_log_keep(struct mpi_pass *pass, struct thread_state *thread)
{
    struct call_log *log = pass->calls;
    struct call_marks *marks = &thread->marks;
    /* With thousands of ranks, the unused room of each would add up. */
    struct call_mark *fitted = realloc(marks->all.items, (marks->all.count + 1) * sizeof *fitted);

    if (fitted) {
        marks->all.items = fitted;
        marks->all.capacity = marks->all.count + 1;
    }
    if (log->process != pass->process)
        start_rank(log, pass->process);
    marks->thread = (uint32_t)(thread - pass->threads);
    marks->first_tally = log->first_tally;
    marks->tally_count = log->tallies.count - log->first_tally;
    if (mail_check(pass->mail, ARRAY_PUSH(log->timelines, *marks)))
        *marks = (struct call_marks){0};
}

void call_marks_free(struct call_marks *marks)
{
    ARRAY_FREE(marks->all);
    ARRAY_FREE(marks->begins_ns);
}

void call_log_free(struct call_log *log)
{
    for (size_t i = 0; i < log->timelines.count; i++)
        call_marks_free(&log->timelines.items[i]);
    ARRAY_FREE(log->timelines);
    ARRAY_FREE(log->tallies);
    ARRAY_FREE(log->draft);
    string_table_free(&log->paths);
    map_free(&log->tally_numbers);
    *log = (struct call_log){0};
}
