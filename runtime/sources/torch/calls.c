#include "sources/torch/calls.h"

#include "record/api/note.h"
#include "record/off_cpu/off_cpu.h"
#include "record/ring.h"
#include "record/session/session.h"
#include "record/sites.h"
#include "trace/model/names.h"

#include <stdio.h>
#include <string.h>

#define CATEGORY "torch"

/* No MPI has such handles, so a job may use both. */
#define HANDLE_MARK (UINT64_C(0x70) << 56)

enum {
    /* A loop in Python that only polls takes less for one round. */
    TIGHT_POLL_TICKS = 40000
};

static const struct form {
    const char *name;
    enum site_kind kind;
    enum call_role role;
    uint16_t traits;
} forms[] = {
    {"local", KIND_OTHER_CALL, ROLE_PLAIN, 0},
    {"init", KIND_INIT, ROLE_LIFETIME, 0},
    {"exit", KIND_FINALIZE, ROLE_LIFETIME, 0},
    /* A backend may connect its members only later. */
    {"constructor", KIND_CONSTRUCTOR, ROLE_COLLECTIVE, CALL_SIZES_DIFFER},
    {"blocking_barrier", KIND_BARRIER, ROLE_BARRIER, 0},
    {"barrier", KIND_BARRIER, ROLE_BARRIER, CALL_IS_NONBLOCKING},
    {"all_to_all", KIND_ALL_TO_ALL, ROLE_BARRIER, CALL_IS_NONBLOCKING},
    {"uneven_all_to_all", KIND_ALL_TO_ALL, ROLE_COLLECTIVE,
     CALL_IS_NONBLOCKING | CALL_SIZES_DIFFER},
    {"one_to_all", KIND_ONE_TO_ALL, ROLE_COLLECTIVE, CALL_IS_NONBLOCKING},
    {"all_to_one", KIND_ALL_TO_ONE, ROLE_COLLECTIVE, CALL_IS_NONBLOCKING},
    {"send", KIND_SEND, ROLE_SEND, CALL_IS_NONBLOCKING},
    {"receive", KIND_RECEIVE, ROLE_RECEIVE, CALL_IS_NONBLOCKING},
    {"wait", KIND_WAIT, ROLE_WAIT, 0},
    {"poll", KIND_POLL, ROLE_WAIT, 0},
};

/* The run of failed polls that is the last record of this thread's ring. */
static FAST_THREAD_LOCAL struct {
    struct polls_record record;
    uint32_t *place, end;
    uint64_t first_ticks, last_ticks;
} polls;

/* What the host only enqueues orders no clocks, and is no message. */
static struct form enqueued(struct form form)
{
    form.role =
        form.role == ROLE_BARRIER || form.role == ROLE_COLLECTIVE ? ROLE_COLLECTIVE : ROLE_PLAIN;
    form.traits = CALL_ONLY_ENQUEUES;
    return form;
}

uint32_t call_site(const char *name, const char *form_name, int only_enqueues, const char *function,
                   const char *file, uint32_t line)
{
    struct form form = forms[0];
    rankweave_site site = {.name = name, .category = CATEGORY};

    for (size_t i = 0; i < COUNT_OF(forms); i++)
        form = strcmp(forms[i].name, form_name) == 0 ? forms[i] : form;
    form = only_enqueues ? enqueued(form) : form;
    if (!session_identity()->settings.no_call_sites)
        site = (rankweave_site){name, CATEGORY, function, file, line, 0, 0};
    struct meaning meaning = {(uint8_t)form.kind, LIBRARY_TORCH, form.traits};

    return sites_id_of_placed_call(&site, meaning) | (uint32_t)form.role << ROLE_SHIFT;
}

static uint64_t comm_id_of(uint64_t group_id)
{
    return MAX(group_id >> (64 - COMM_ID_BITS), COMM_ID_SELF + 1);
}

uint32_t define_group(uint64_t id, const char *name, const int32_t *runs, uint32_t run_count,
                      int32_t own_rank)
{
    struct group_block members = {.group = session_number_group()};
    struct comm_name_block named = {.comm = session_number_comm()};

    snprintf(named.name, sizeof named.name, "%s", name);
    session_define(BLOCK_GROUP, &members, runs, run_count * sizeof(struct rank_run));
    session_define(BLOCK_COMM,
                   &(struct comm_block){comm_id_of(id), named.comm, members.group, 0, own_rank},
                   &(uint8_t){COMM_OF_TORCH}, 1);
    session_define(BLOCK_COMM_NAME, &named, NULL, 0);
    return named.comm;
}

uint64_t enter(uint32_t site, uint32_t group, int32_t peer, int32_t tag)
{
    struct enter_record record = {site, group, peer, tag, {0}, 0};

    if (!session_start())
        return 0;
    uint64_t ticks = stretch_end_now();

    ring_append(ticks, RECORD_ENTER, &record, 4);
    return ticks;
}

static struct handle_record handle_of(uint32_t request)
{
    return (struct handle_record){wide_from(HANDLE_MARK | request), 0};
}

void leave(int64_t bytes, uint32_t request)
{
    struct leave_record record = {wide_from((uint64_t)bytes), handle_of(request), {0}};
    uint64_t ticks = clock_ticks();

    if (!session_start())
        return;
    stretch_end_at(ticks);
    if (request)
        ring_append(ticks, RECORD_LEAVE, &record, LEAVE_WITH_HANDLE);
    else if (bytes >= 0)
        ring_append(ticks, RECORD_LEAVE, &record, LEAVE_WITH_BYTES);
    else
        ring_append(ticks, RECORD_LEAVE, NULL, 0);
}

void fail(void)
{
    uint64_t ticks = stretch.ticks[STRETCH_START] = clock_ticks();

    if (session_start())
        ring_append(ticks, RECORD_FAIL, &(int32_t){1}, 1);
}

static void note_request(enum record_kind kind, uint32_t request)
{
    struct handle_record record = handle_of(request);

    if (session_start())
        ring_append(thread_ring->chunk.last_ticks, kind, &record, WORDS_OF(record));
}

void wait_on(uint32_t request)
{
    note_request(RECORD_AWAIT, request);
}

void release(uint32_t request)
{
    note_request(RECORD_RELEASE, request);
}

void complete(uint32_t request, int32_t peer, int32_t tag, int64_t bytes)
{
    uint32_t high = bytes < 0 ? 0 : (uint32_t)(bytes >> 32 & 0xffffff) | STATUS_PRESENT << 24;
    struct complete_record record = {handle_of(request), {peer, tag, (uint32_t)bytes, high}};

    if (session_start())
        ring_append(clock_ticks(), RECORD_COMPLETE, &record, WORDS_OF(record));
}

static bool continues_polls(uint32_t site)
{
    const struct ring *ring = thread_ring;

    return polls.record.site == site && ring->chunk.used == polls.end &&
           ring->chunk.last_ticks == polls.first_ticks && polls.record.calls < UINT32_MAX;
}

static bool begin_polls(uint32_t site, struct wide digest)
{
    uint64_t ticks = stretch_end_now();
    struct ring_slot slot;

    polls.record = (struct polls_record){site, .polled = {POLLED_REQUESTS, .digest = digest}};
    if (!(polls.place = ring_open(&slot, ticks, RECORD_POLLS, WORDS_OF(polls.record))))
        return false;
    memcpy(polls.place, &polls.record, sizeof polls.record);
    ring_commit(&slot);
    polls.end = slot.end;
    polls.first_ticks = polls.last_ticks = ticks;
    return true;
}

/* The interpreter's time between the polls of a tight loop counts as time in them. */
void note_failed_poll(uint32_t site, uint32_t request)
{
    struct polls_record *record = &polls.record;
    struct wide digest = wide_from(handle_digest(HANDLE_MARK | request));

    site %= SITE_LIMIT;
    if (!session_start() || (!(polls.place && continues_polls(site)) && !begin_polls(site, digest)))
        return;
    uint64_t ticks = MAX(clock_ticks(), polls.last_ticks), round = ticks - polls.last_ticks;

    record->observed_calls = ++record->calls;
    record->polled.varies |= wide_value(record->polled.digest) != wide_value(digest);
    record->observed_ticks = wide_from(ticks - polls.first_ticks);
    if (round < TIGHT_POLL_TICKS)
        record->estimated_ticks = wide_from(wide_value(record->estimated_ticks) + round);
    polls.last_ticks = ticks;
    memcpy(polls.place, record, sizeof *record);
}

void add_operation(const char *name, const char *track, uint64_t group_id, uint64_t start_ticks,
                   uint64_t end_ticks, int64_t ordinal, int64_t bytes)
{
    char id[COMM_ID_TEXT_SIZE];

    comm_id_text(comm_id_of(group_id), id);
    rankweave_arg args[] = {rankweave_string("comm", id), rankweave_int("collective", ordinal),
                            rankweave_int("bytes", bytes)};

    note_append(&(struct note){NOTE_SLICE_IN_TICKS, note_site(name, TORCH_OPERATION_CATEGORY),
                               .values = {start_ticks, end_ticks ?: clock_ticks()}, .track = track,
                               .args = args, .arg_count = COUNT_OF(args) - (bytes < 0)});
}
