/* Final readers of random events of every kind, with texts that are hard to write. */
#ifndef RANKWEAVE_TESTS_RANDOM_RANKS_H
#define RANKWEAVE_TESTS_RANDOM_RANKS_H

#include "base/compiler.h"
#include "support/check.h"
#include "support/seeded.h"
#include "trace/import/import.h"
#include "trace/model/names.h"

#include <math.h>

enum {
    MOST_THREADS = 7,
    MOST_DEPTH = 6,
    SITE_INIT = 1,
    SITE_SEND,
    SITE_WAIT,
    SITE_BCAST,
    SITE_TEST,
    FIRST_OWN_SITE,
    SITE_COUNT = FIRST_OWN_SITE + 8,
    COMM_COUNT = 4,
    HUGE_TEXT_SIZE = 700000
};

struct random_rank {
    struct reader reader;
    ARRAY(struct event) events;
    size_t next;
    int depths[MOST_THREADS];
    uint64_t async_ids[MOST_THREADS];
    ARRAY(struct event) inbox; /* sends to it, with the sender as peer */
};

struct random_run {
    reader_list readers;
    int64_t now_ns;
    bool has_ties;
    int huge_texts; /* still to come */
    uint64_t last_id;
};

#define PICK(array) (array)[random_below(COUNT_OF(array))]

static const char *random_text(void)
{
    static const char *const texts[] = {"plain",
                                        "two words",
                                        "\"quoted\"",
                                        "back\\slash\\",
                                        "line\nfeed\r\t\x01\x7f",
                                        "gr\xc3\xbc\xc3\x9f \xf0\x9f\x98\x80",
                                        "bad \xff\xc3 \xed\xa0\x80",
                                        "},{\"ph\":\"X\"}]",
                                        "%s%n",
                                        "12",
                                        "null",
                                        "a.b[0]",
                                        " "};

    return PICK(texts);
}

static const char *huge_text(void)
{
    static char text[HUGE_TEXT_SIZE];

    for (size_t i = 0; i + 1 < sizeof text; i++)
        text[i] = (char)(1 + random_below(255));
    return text;
}

static struct detail random_number(const char *key)
{
    static const int64_t integers[] = {0, 1, -1, 4096, INT64_MAX, INT64_MIN, (1LL << 53) + 1};
    static const double reals[] = {0, 0.1, -2, 1e300, 5e-324, 1.0 / 3, 1e15, NAN, -INFINITY};

    return random_below(2) ? (struct detail){key, DETAIL_INTEGER, .integer = PICK(integers)}
                           : (struct detail){key, DETAIL_REAL, .real = PICK(reals)};
}

static struct detail random_detail(struct random_run *run, const char *key)
{
    static const char *const values[] = {"null",
                                         "[]",
                                         "{}",
                                         "[1,[2.5,\"x\"],{\"k\":null}]",
                                         "{\"a\":{\"b\":[true,false]}}",
                                         "18446744073709551615"};
    int64_t choice = random_below(6);

    if (choice < 2)
        return random_number(key);
    if (choice == 2)
        return (struct detail){key, DETAIL_BOOL, .integer = random_below(2)};
    const char *text = choice == 3 ? PICK(values) : random_below(8) ? random_text() : "";
    if (choice == 4 && run->huge_texts && run->huge_texts--)
        text = huge_text();
    return (struct detail){key, choice == 3 ? DETAIL_JSON : DETAIL_STRING, .text = text,
                           .length = strlen(text)};
}

/* Some keys are those of our own arguments. */
static void add_random_details(struct random_run *run, struct event *event)
{
    static const char *const keys[] = {"bytes", "comm", "error", "line", "peer", "estimated", ""};
    details_buffer buffer = {0};

    for (int64_t left = event->kind == EVENT_COUNTER ? 1 + random_below(3) : random_below(4);
         left--;) {
        const char *key = random_below(3) ? random_text() : PICK(keys);
        struct detail detail =
            event->kind == EVENT_COUNTER ? random_number(key) : random_detail(run, key);

        CHECK(details_add(&buffer, &detail));
    }
    if (!random_below(8)) {
        struct detail field = random_detail(run, "unknown field");

        field.is_field = true;
        CHECK(details_add(&buffer, &field));
    }
    event_set_details(event, details_in(&buffer));
}

static void record(struct random_rank *rank, struct event event)
{
    CHECK(ARRAY_PUSH(rank->events, event));
    rank->reader.process.end_ns = event.time_ns;
}

static struct event next_event(struct random_run *run, uint32_t thread, enum event_kind kind)
{
    run->now_ns += run->has_ties ? random_below(3) / 2 : 2 + random_below(3000);
    return event_at(run->now_ns, thread, kind);
}

static struct random_rank *random_rank_of(const struct random_run *run)
{
    return (struct random_rank *)run->readers.items[random_below((int64_t)run->readers.count)];
}

static void set_random_envelope(struct random_run *run, struct event *event)
{
    event->comm = (uint32_t)random_below(COMM_COUNT);
    event->peer = random_rank_of(run)->reader.process.rank;
    event->tag = (int32_t)random_below(5) - 1;
    event->bytes = (random_below(4) << 33) - 1;
}

static uint32_t random_request(void)
{
    return random_below(9) ? (uint32_t)random_below(4) : UINT32_MAX;
}

/* They have the time of the call's begin, which is the one that JSON gives them. */
static void add_listed_events(struct random_run *run, struct random_rank *rank,
                              const struct event *begin)
{
    /* So many need events of their own. */
    int64_t count = random_below(2000) ? random_below(4) : 5000;

    while (count--) {
        struct event event = request_event(begin, (enum event_kind)(EVENT_START + random_below(4)),
                                           random_request() ?: 77777);
        struct event envelope = event;

        set_random_envelope(run, &envelope);
        /* Bad UTF-8 would be escaped twice in a list, which the comparison of texts does not undo.
         */
        const char *name = rank->reader.process.comms.items[envelope.comm].name;
        if (name && strchr(name, '\xff'))
            envelope.comm = 1;
        envelope.ordinal = (uint64_t)(1 + random_below(9)) * PERSISTENT_ROUND + 5;
        if (event.kind == EVENT_PARTNER) {
            event.request = 0;
            event.peer = envelope.peer;
        } else if (event.kind == EVENT_OFF_CPU) {
            event.request = (uint32_t)random_below(OFF_CPU_PART_COUNT);
            event.preempted_ns = random_below(3) << 33;
            event.blocked_ns = random_below(100000);
        } else if (event.kind == EVENT_START && envelope.comm && !random_below(3)) {
            start_describe_collective(&event, &envelope,
                                      meaning_of_mpi_function("MPI_Gatherv_init"));
        }
        record(rank, event);
    }
}

static void add_send(struct random_run *run, struct random_rank *rank, struct event send)
{
    send.flow = ++run->last_id;
    record(rank, send);
    for (size_t i = 0; i < run->readers.count; i++) {
        struct random_rank *receiver = (struct random_rank *)run->readers.items[i];

        if (receiver->reader.process.rank == send.peer)
            CHECK(ARRAY_PUSH(receiver->inbox, send));
    }
}

static void add_marked_message(struct random_run *run, struct random_rank *rank, uint32_t thread)
{
    struct event event = next_event(run, thread, random_below(3) ? EVENT_RECEIVE : EVENT_SEND);

    set_random_envelope(run, &event);
    event.request = random_request();
    if (event.kind == EVENT_SEND) {
        event.flags = EVENT_STANDS_ALONE;
        add_send(run, rank, event);
        return;
    }
    if (rank->inbox.count && random_below(4)) {
        const struct event *send = &rank->inbox.items[--rank->inbox.count];

        event.flags = EVENT_HAS_ARROW;
        event.flow = send->flow;
        event.sent_ns = send->time_ns;
    }
    record(rank, event);
}

static void add_call(struct random_run *run, struct random_rank *rank, uint32_t thread)
{
    static const uint16_t remarks[] = {
        0, 0, 0, EVENT_UNFINISHED, EVENT_CLIPPED | EVENT_UNCERTAIN, EVENT_ESTIMATED, EVENT_FAILED};
    struct event begin = event_at(run->now_ns += 2, thread, EVENT_BEGIN);
    struct event end = event_at(0, thread, EVENT_END);

    begin.site = SITE_INIT + (uint32_t)random_below(SITE_TEST - SITE_INIT);
    begin.flags = begin.site == SITE_INIT ? 0 : EVENT_IS_MPI_TIME;
    record(rank, begin);
    if (begin.flags)
        set_random_envelope(run, &end);
    if (begin.site == SITE_WAIT)
        add_listed_events(run, rank, &begin);
    if (begin.site == SITE_SEND) {
        struct event send = next_event(run, thread, EVENT_SEND);

        send.comm = end.comm;
        send.peer = end.peer;
        send.tag = end.tag;
        send.request = random_request();
        add_send(run, rank, send);
    }
    for (int64_t left = begin.site == SITE_WAIT ? random_below(5) : 0; left--;)
        add_marked_message(run, rank, thread);
    end.time_ns = run->now_ns += 2;
    end.flags = begin.flags | PICK(remarks);
    end.flags |= begin.site == SITE_BCAST ? EVENT_IS_COLLECTIVE : 0;
    end.error = end.flags & EVENT_FAILED ? random_below(9) - 2 : 0;
    record(rank, end);
}

static void add_polls(struct random_run *run, struct random_rank *rank, uint32_t thread)
{
    struct event polls = next_event(run, thread, EVENT_POLLS);

    polls.site = SITE_TEST;
    polls.calls = (uint64_t)random_below(1000);
    polls.estimated_ns = random_below(3) * 50;
    polls.observed_ns = polls.estimated_ns + random_below(1000);
    polls.flags = random_below(4) ? 0 : EVENT_CLIPPED;
    record(rank, polls);
    run->now_ns += polls.estimated_ns;
}

static bool is_async(const struct random_rank *rank, uint32_t thread)
{
    return rank->reader.process.threads.items[thread].kind == TRACK_ASYNC;
}

/* An instant, or a begin. */
static struct event named_event(struct random_run *run, struct random_rank *rank, uint32_t thread,
                                enum event_kind kind)
{
    struct event event = next_event(run, thread, kind);

    event.site = FIRST_OWN_SITE + (uint32_t)random_below(SITE_COUNT - FIRST_OWN_SITE);
    if (is_async(rank, thread) && !rank->depths[thread])
        rank->async_ids[thread] = ++run->last_id | (uint64_t)random_below(2) << 63;
    event.flow = rank->async_ids[thread];
    return event;
}

static void add_end(struct random_run *run, struct random_rank *rank, uint32_t thread)
{
    static const uint16_t remarks[] = {0, 0, 0, EVENT_UNFINISHED, EVENT_CLIPPED};
    struct event end = next_event(run, thread, EVENT_END);

    end.flow = rank->async_ids[thread];
    end.flags = PICK(remarks);
    add_random_details(run, &end);
    rank->depths[thread]--;
    record(rank, end);
}

static void add_point(struct random_run *run, struct random_rank *rank, uint32_t thread)
{
    static const enum event_kind kinds[] = {EVENT_INSTANT, EVENT_COUNTER, EVENT_FLOW, EVENT_OTHER};
    struct event event =
        named_event(run, rank, thread, is_async(rank, thread) ? EVENT_INSTANT : PICK(kinds));

    if (event.kind == EVENT_INSTANT)
        event.tag = is_async(rank, thread) ? 't' : (unsigned char)"tpg"[random_below(3)];
    if (event.kind == EVENT_OTHER)
        event.tag = (unsigned char)"ORNPM"[random_below(5)];
    if (event.kind == EVENT_FLOW) {
        event.tag = (unsigned char)"stfn"[random_below(4)];
        event.flow = (uint64_t)random_below(9) << 20 * random_below(4);
    }
    add_random_details(run, &event);
    record(rank, event);
}

static void add_random_event(struct random_run *run)
{
    struct random_rank *rank = random_rank_of(run);
    const struct process *process = &rank->reader.process;
    uint32_t thread = (uint32_t)random_below((int64_t)process->threads.count);
    const struct thread *track = &process->threads.items[thread];
    int64_t choice = random_below(!track->subprocess && track->kind == TRACK_THREAD ? 10 : 6);

    if (thread == 2)
        return; /* one that does nothing is not in the file */
    if (choice < 2 && rank->depths[thread] < MOST_DEPTH) {
        record(rank, named_event(run, rank, thread, EVENT_BEGIN));
        rank->depths[thread]++;
    } else if (choice < 4 && rank->depths[thread]) {
        add_end(run, rank, thread);
    } else if (choice < 6) {
        add_point(run, rank, thread);
    } else if (choice < 7) {
        add_polls(run, rank, thread);
    } else {
        add_call(run, rank, thread);
    }
}

static void define_sites(struct process *process)
{
    static const char *const calls[] = {"MPI_Init", "MPI_Send", "MPI_Waitall", "MPI_Bcast",
                                        "MPI_Test"};

    for (uint32_t site = SITE_INIT; site < FIRST_OWN_SITE; site++) {
        CHECK(
            process_set_site(process, site, (const char *[4]){calls[site - SITE_INIT], "mpi"}, 0));
        process->sites.items[site].meaning = meaning_of_mpi_function(calls[site - SITE_INIT]);
    }
    /* Meanings that the names do not give. */
    if (!random_below(3))
        process->sites.items[SITE_BCAST].meaning =
            (struct meaning){(uint8_t)(KIND_BARRIER + random_below(KIND_COUNT - KIND_BARRIER)),
                             LIBRARY_MPI, (uint16_t)random_below(1 << CALL_TRAIT_COUNT)};
    for (uint32_t site = FIRST_OWN_SITE; site < SITE_COUNT; site++) {
        const char *texts[4];

        for (int i = 0; i < 4; i++)
            texts[i] = !i || random_below(3) ? random_text() : "";
        if (!random_below(4)) {
            texts[0] = PICK(calls);
            texts[1] = "mpi";
        }
        CHECK(process_set_site(process, site, texts, *texts[3] ? (uint32_t)random_below(99) : 0));
        process->sites.items[site].meaning.kind =
            random_below(3) ? KIND_SPAN : (uint8_t)random_below(KIND_OTHER_CALL);
    }
}

static void define_threads(struct process *process)
{
    for (int64_t left = random_below(3); left--;)
        CHECK(process_add_subprocess(
            process, (struct subprocess){900 + left, (char *)random_text(),
                                         random_below(2) ? random_text() : "", "", UNKNOWN}));
    CHECK(ARRAY_EXTEND(process->threads, 1 + (size_t)random_below(MOST_THREADS)));
    process->threads.items[0].system_id = (int32_t)process->system_id;
    for (size_t i = 1; i < process->threads.count; i++) {
        struct thread *thread = &process->threads.items[i];

        thread->kind = (enum track_kind)random_below(TRACK_KIND_COUNT);
        thread->subprocess = (uint32_t)random_below((int64_t)process->subprocesses.count + 1);
        thread->system_id = thread->kind == TRACK_THREAD ? 897 + (int32_t)i : 0;
        thread->role = (enum track_role)random_below(TRACK_ROLE_COUNT);
        thread->sort_index = (int32_t)random_below(3) - 1;
        snprintf(thread->name, sizeof thread->name, "%s",
                 thread->kind != TRACK_THREAD || random_below(2) ? random_text() : "");
    }
}

/* The world, the ranks of its parity, and itself. */
static void define_comms(struct process *process)
{
    int32_t rank = process->rank, half = (process->world_size + 1 - rank % 2) / 2;
    const struct rank_run runs[] = {{0}, {0, 1, process->world_size}, {rank % 2, 2, half}};

    CHECK(ARRAY_EXTEND(process->groups, COUNT_OF(runs)) &&
          ARRAY_EXTEND(process->comms, COMM_COUNT));
    for (size_t i = 1; i < COUNT_OF(runs); i++) {
        CHECK(ARRAY_PUSH(process->groups.items[i].runs, (struct group_run){runs[i], 0}));
        process->groups.items[i].size = runs[i].count;
    }
    process->comms.items[1] = (struct comm){COMM_ID_WORLD, 1, 0, rank, NULL, COMM_OF_MPI};
    process->comms.items[2] = (struct comm){
        0xabc0 + (uint64_t)rank % 2, 2, 0, rank / 2, strdup(random_text()), COMM_OF_WINDOW};
    process->comms.items[3] = (struct comm){COMM_ID_SELF, 0, 0, 0, NULL, COMM_OF_MPI};
}

static void describe(struct random_run *run, struct process *process)
{
    process->system_id = 500 + process->rank;
    process->is_final = true;
    process->finished = random_below(2);
    process->outcome = (struct rank_outcome){.unix_time_ns = INT64_C(1790000000123456789),
                                             .clock_error_ns = 250,
                                             .has_several_clocks = true,
                                             .coordinates = {process->rank, -1, 0, -1, -1},
                                             .dropped = random_below(9),
                                             .unmatched = random_below(9),
                                             .unordered = random_below(9),
                                             .moved = random_below(9),
                                             .largest_move_ns = random_below(999)};
    process->clock_description =
        strdup("{\"method\":\"sync\",\"drift_ppm\":0.1,\"error_ns\":250,\"markers\":[[1,null,3]]}");
    snprintf(process->id, sizeof process->id, "an \"id\"");
    snprintf(process->layout, sizeof process->layout, "tp=9");
    snprintf(process->host, sizeof process->host, "%s", random_text());
    snprintf(process->program, sizeof process->program, "%s", random_text());
    snprintf(process->name, sizeof process->name, "%s", random_below(2) ? random_text() : "");
    CHECK(details_add_string(&process->facts, "command_line", random_text()));
    for (int64_t left = random_below(3); left--;) {
        struct detail detail = random_detail(run, left ? "rank" : random_text());

        CHECK(detail.type == DETAIL_JSON || details_add(&process->metadata, &detail));
    }
}

static size_t read_random_rank(struct reader *reader, struct event *events, size_t room)
{
    struct random_rank *rank = (struct random_rank *)reader;
    size_t count = 0;

    while (count < room && rank->next < rank->events.count)
        events[count++] = rank->events.items[rank->next++];
    return count;
}

static void rewind_random_rank(struct reader *reader)
{
    ((struct random_rank *)reader)->next = 0;
}

static void close_random_rank(struct reader *reader)
{
    struct random_rank *rank = (struct random_rank *)reader;

    for (size_t i = 0; i < rank->events.count; i++)
        free((void *)event_details(&rank->events.items[i]));
    ARRAY_FREE(rank->events);
    ARRAY_FREE(rank->inbox);
    process_free(&reader->process);
    free(rank);
}

static void add_random_rank(struct random_run *run, int32_t number, int32_t world_size)
{
    struct random_rank *rank = calloc(1, sizeof *rank);

    if (!rank || !ARRAY_PUSH(run->readers, &rank->reader))
        abort();
    rank->reader = (struct reader){.process = {.rank = number, .world_size = world_size},
                                   .read = read_random_rank,
                                   .rewind = rewind_random_rank,
                                   .close = close_random_rank};
    describe(run, &rank->reader.process);
    define_sites(&rank->reader.process);
    define_threads(&rank->reader.process);
    define_comms(&rank->reader.process);
}

/* The first two ranks are there, since they describe the communicators. Others may be missing. */
static reader_list random_ranks(int32_t world_size, int steps, bool has_ties, int huge_texts)
{
    struct random_run run = {.has_ties = has_ties};

    for (int32_t rank = 0; rank < world_size; rank++)
        if (rank < 2 || random_below(world_size) < 4)
            add_random_rank(&run, rank, world_size);
    run.huge_texts = huge_texts;
    while (steps--)
        add_random_event(&run);
    for (size_t i = 0; i < run.readers.count; i++) {
        struct random_rank *rank = (struct random_rank *)run.readers.items[i];

        for (uint32_t thread = 0; thread < MOST_THREADS; thread++)
            while (rank->depths[thread])
                add_end(&run, rank, thread);
    }
    return run.readers;
}

#endif
