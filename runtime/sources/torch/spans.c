#include "sources/torch/spans.h"

#include "clock/clock.h"
#include "record/api/note.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    DEPTH_LIMIT = 256,
    STRAY_LIMIT = 64
};

struct open_span {
    rankweave_site *site;
    uint32_t token, manner;
};

/* The list is on the heap, since thread-local variables take room from every thread's stack. */
static FAST_THREAD_LOCAL struct {
    uint32_t count, passes;
    struct open_span *open;
} thread;
static pthread_key_t list_key;
static bool has_list_key;

static uint32_t last_token;
static bool has_begun;
/* The spans that another thread has ended, and that their own has yet to notice. */
static uint32_t strays[STRAY_LIMIT], stray_count;
static struct {
    int64_t index;
    uint64_t start_ticks, end_ticks;
} step;

void flush_step(void)
{
    rankweave_arg index = rankweave_int("index", step.index);

    if (!step.end_ticks)
        return;
    note_append(&(struct note){NOTE_SLICE_IN_TICKS, note_site("step", "frame"),
                               .values = {step.start_ticks, step.end_ticks}, .track = "steps",
                               .args = &index, .arg_count = 1});
    step = (__typeof__(step)){step.index + 1, step.end_ticks, 0};
}

/* Those inside it go on in slices of their own. False if it is not this thread's. */
static bool end_own_span(uint32_t token)
{
    uint32_t place = thread.count;

    while (place && thread.open[place - 1].token != token)
        place--;
    if (!place--)
        return false;
    if (thread.open[place].manner & SPAN_CLOSES_STEP && step.start_ticks)
        step.end_ticks = clock_ticks();
    thread.passes -= thread.open[place].manner & SPAN_IS_PASS;
    for (uint32_t i = place; i < thread.count; i++)
        rankweave_end();
    for (thread.count--; place < thread.count; place++) {
        thread.open[place] = thread.open[place + 1];
        rankweave_begin(thread.open[place].site);
    }
    return true;
}

static void end_strays(void)
{
    for (uint32_t i = stray_count; i--;)
        if (end_own_span(strays[i]))
            strays[i] = strays[--stray_count];
}

static void free_list(void *list)
{
    free(list);
    thread = (__typeof__(thread)){0};
}

static bool has_room(void)
{
    if (UNLIKELY(!thread.open)) {
        has_list_key = has_list_key || pthread_key_create(&list_key, free_list) == 0;
        thread.open = has_list_key ? malloc(DEPTH_LIMIT * sizeof *thread.open) : NULL;
        if (thread.open)
            pthread_setspecific(list_key, thread.open);
    }
    return thread.open && thread.count < DEPTH_LIMIT;
}

uint64_t begin_span(rankweave_site *site, unsigned manner)
{
    if ((manner & SPAN_ONLY_OUTERMOST && thread.passes) ||
        (manner & SPAN_IS_INCIDENTAL && !has_begun))
        return 0;
    if (UNLIKELY(stray_count))
        end_strays();
    if (!has_room()) {
        note_losses(1);
        return 0;
    }
    last_token = last_token % UINT32_MAX + 1;
    thread.open[thread.count++] = (struct open_span){site, last_token, manner};
    thread.passes += manner & SPAN_IS_PASS;
    has_begun = true;
    rankweave_begin(site);
    if (manner & SPAN_OPENS_STEP) {
        flush_step();
        step.start_ticks = step.start_ticks ?: clock_ticks();
    }
    return last_token;
}

void end_span(uint64_t token)
{
    if (!token || end_own_span((uint32_t)token))
        return;
    stray_count -= stray_count == STRAY_LIMIT;
    strays[stray_count++] = (uint32_t)token;
}

void name_span(const char *name)
{
    rankweave_span_args((rankweave_arg[]){rankweave_string("name", name)}, 1);
}

void allow_incidental_spans(void)
{
    has_begun = true;
}

void forget_spans(void)
{
    thread.count = thread.passes = stray_count = 0;
    step = (__typeof__(step)){0};
    has_begun = false;
}
