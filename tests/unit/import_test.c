/* Imports without a description: random ones against a naive oracle, then the odd cases. */
#include "base/compiler.h"
#include "support/check.h"
#include "support/seeded.h"
#include "trace/import/import.h"

#include <inttypes.h>
#include <sys/resource.h>

enum {
    TINY_MEMORY = 500,
    THREADS = 3,
    MOST_SLICES = 400,
    MOST_FLOWS = 100
};

static struct import *import_of_size(size_t memory_size)
{
    struct import_space *space = import_space_new(memory_size);
    struct import *import = import_new_in(space);

    import_space_release(space);
    return import;
}

static struct reader *finish(struct import *import)
{
    reader_list readers = {0};
    char error[ERROR_SIZE];

    if (!CHECK(import_finish(import, &readers, error)) || !CHECK_EQ(readers.count, 1))
        exit(1);
    struct reader *reader = readers.items[0];
    ARRAY_FREE(readers);
    return reader;
}

static struct slice {
    int64_t begin_ns, end_ns;
    int thread; /* THREADS for an async one */
    int lane;
    int64_t padding;
    int seen;
} slices[MOST_SLICES];
static int slice_count;

static struct flow {
    int64_t time_ns;
    int thread;
    int seen;
} flows[MOST_FLOWS];

static void add_slice(struct import *import, int index)
{
    static char padding[70000];
    const struct slice *slice = &slices[index];
    bool is_async = slice->thread == THREADS, in_halves = is_async || random_below(3) == 0;
    details_buffer first = {0}, second = {0};
    char name[16];

    snprintf(name, sizeof name, "%d", index);
    memset(padding, 'a' + index % 26, (size_t)slice->padding);
    padding[slice->padding] = '\0';
    CHECK(details_add_integer(&first, "index", index));
    CHECK(details_add_string(in_halves ? &second : &first, "padding", padding));
    struct import_event event = {.phase = "XBb"[in_halves + is_async],
                                 .name = name,
                                 .has_id = is_async,
                                 .id.number = index + 1,
                                 .pid.number = 7,
                                 .tid.number = slice->thread + 10,
                                 .time_ns = slice->begin_ns,
                                 .duration_ns = slice->end_ns - slice->begin_ns,
                                 .details = details_in(&first)};
    struct import_event end = event;
    end.phase = is_async ? 'e' : 'E';
    end.time_ns = slice->end_ns;
    end.details = details_in(&second);
    bool end_first = in_halves && event.duration_ns && random_below(2);
    CHECK((!end_first || import_add(import, &end)) && import_add(import, &event) &&
          (!in_halves || end_first || import_add(import, &end)));
    ARRAY_FREE(first);
    ARRAY_FREE(second);
}

static int compare_slices(const void *a, const void *b)
{
    const struct slice *left = &slices[*(const int *)a], *right = &slices[*(const int *)b];

    if (left->begin_ns != right->begin_ns)
        return left->begin_ns < right->begin_ns ? -1 : 1;
    if (left->end_ns != right->end_ns)
        return left->end_ns > right->end_ns ? -1 : 1;
    return left < right ? -1 : 1;
}

/* Gives each slice the first lane on which it crosses no other. Returns how many leave lane 0. */
static int lay_out(int *order)
{
    int moved = 0;

    for (int i = 0; i < slice_count; i++)
        order[i] = i;
    qsort(order, (size_t)slice_count, sizeof *order, compare_slices);
    for (int i = 0; i < slice_count; i++) {
        struct slice *slice = &slices[order[i]];

        for (int j = 0; j < i && slice->thread != THREADS; j++) {
            const struct slice *other = &slices[order[j]];

            if (other->thread == slice->thread && other->lane == slice->lane &&
                other->end_ns > slice->begin_ns && other->end_ns < slice->end_ns) {
                slice->lane++;
                j = -1;
            }
        }
        moved += slice->lane != 0;
    }
    return moved;
}

/* The last to begin of the slices that touch the flow's time, or -1. */
static int slice_around(const struct flow *flow, const int *order)
{
    for (int i = slice_count; i--;) {
        const struct slice *slice = &slices[order[i]];

        if (slice->thread == flow->thread && slice->begin_ns <= flow->time_ns &&
            slice->end_ns >= flow->time_ns)
            return order[i];
    }
    return -1;
}

static void check_begin(const struct process *process, const struct event *begin, int index)
{
    const struct thread *thread = &process->threads.items[begin->thread];
    const struct slice *slice = &slices[index];
    char name[40] = "";

    CHECK_EQ(begin->time_ns, slice->begin_ns);
    if (slice->thread == THREADS) {
        CHECK_EQ(thread->kind, TRACK_ASYNC);
        CHECK_EQ(begin->flow, index + 1);
        return;
    }
    if (slice->lane)
        snprintf(name, sizeof name, "thread %d (%d)", slice->thread + 10, slice->lane + 1);
    CHECK_STR(thread->name, name);
    CHECK_EQ(thread->system_id, slice->lane ? 0 : slice->thread + 10);
}

static void check_end(const struct event *end, int index)
{
    struct detail detail;

    CHECK_EQ(end->time_ns, slices[index].end_ns);
    CHECK(details_find(event_details(end), "index", &detail) && detail.integer == index);
    CHECK(details_find(event_details(end), "padding", &detail) &&
          detail.length == (size_t)slices[index].padding &&
          strspn(detail.text, (char[]){(char)('a' + index % 26), 0}) == detail.length);
    slices[index].seen++;
}

static void check_events(struct reader *reader, const int *order)
{
    const struct process *process = &reader->process;
    int *tops = calloc(process->threads.count + 1, sizeof *tops), parents[MOST_SLICES] = {0};
    struct event events[40];
    int64_t latest_ns = INT64_MIN;

    for (size_t count; (count = reader->read(reader, events, 4 + (size_t)random_below(36)));) {
        for (const struct event *event = events; event < events + count; event++) {
            int *top = &tops[event->thread]; /* 1 more than its index */

            CHECK(event->time_ns >= latest_ns);
            latest_ns = event->time_ns;
            if (event->kind == EVENT_BEGIN) {
                int index = (int)strtol(process->sites.items[event->site].name, NULL, 10);

                check_begin(process, event, index);
                CHECK(!*top || slices[index].thread != THREADS);
                parents[index] = *top;
                *top = index + 1;
            } else if (event->kind == EVENT_END && CHECK(*top)) {
                check_end(event, *top - 1);
                *top = parents[*top - 1];
            } else if (CHECK_EQ(event->kind, EVENT_FLOW)) {
                CHECK_EQ(event->time_ns, flows[event->flow].time_ns);
                CHECK_EQ(*top - 1, slice_around(&flows[event->flow], order));
                flows[event->flow].seen++;
            }
        }
    }
    free(tops);
}

static void check_async_track_count(const struct process *process)
{
    int most = 0, tracks = 0;

    for (int i = 0; i < slice_count; i++) {
        int at_once = 0;

        for (int j = 0; j < slice_count; j++)
            at_once += slices[j].thread == THREADS && slices[j].begin_ns <= slices[i].begin_ns &&
                       slices[j].end_ns >= slices[i].begin_ns;
        most = MAX(most, at_once);
    }
    for (size_t i = 0; i < process->threads.count; i++)
        tracks += process->threads.items[i].kind == TRACK_ASYNC;
    CHECK(tracks <= most);
}

static void test_random_import(size_t memory_size)
{
    struct import *import = import_of_size(memory_size);
    int64_t span_ns = 20 + random_below(600), start_ns = random_below(3) * 1000 - 1000;
    int order[MOST_SLICES] = {0};

    slice_count = 1 + (int)random_below(MOST_SLICES);
    for (int i = 0; i < MOST_FLOWS; i++) {
        flows[i] = (struct flow){start_ns + random_below(span_ns), (int)random_below(THREADS), 0};
        import_add(import, &(struct import_event){.phase = "stf"[i % 3],
                                                  .binds_to_enclosing = true,
                                                  .has_id = true,
                                                  .id.number = i,
                                                  .pid.number = 7,
                                                  .tid.number = flows[i].thread + 10,
                                                  .time_ns = flows[i].time_ns});
    }
    for (int i = 0; i < slice_count; i++) {
        int64_t begin_ns = start_ns + random_below(span_ns);

        slices[i] = (struct slice){begin_ns, begin_ns + random_below(random_below(4) ? 4 : 40),
                                   (int)random_below(THREADS + 1),
                                   .padding = random_below(random_below(100) ? 300 : 70000)};
        add_slice(import, i);
    }
    struct reader *reader = finish(import);
    CHECK_EQ(import_reader_totals(reader)->moved, lay_out(order));
    CHECK_EQ(import_reader_totals(reader)->repaired + import_reader_totals(reader)->unfinished, 0);
    check_async_track_count(&reader->process);
    check_events(reader, order);
    reader->rewind(reader);
    check_events(reader, order);
    for (int i = 0; i < slice_count; i++)
        CHECK_EQ(slices[i].seen, 2);
    for (int i = 0; i < MOST_FLOWS; i++)
        CHECK_EQ(flows[i].seen, 2);
    reader->close(reader);
}

static struct reader *reader_of(const struct import_event *events, size_t count)
{
    struct import *import = import_of_size(TINY_MEMORY);

    for (size_t i = 0; i < count; i++)
        CHECK(import_add(import, &events[i]));
    return finish(import);
}

#define READER_OF(...)                              \
    reader_of((struct import_event[]){__VA_ARGS__}, \
              COUNT_OF(((struct import_event[]){__VA_ARGS__})))

/* As "kind name time/thread", with #id and ! for unfinished. */
static const char *listing(struct reader *reader)
{
    static char text[4096];
    struct event event[READER_LEAST_ROOM];
    char *at = text;

    reader->rewind(reader);
    for (size_t count; (count = reader->read(reader, event, COUNT_OF(event)));) {
        for (size_t i = 0; i < count; i++) {
            at += sprintf(
                at, " %c%s%" PRId64 "/%u",
                event[i].kind == EVENT_BEGIN     ? '['
                : event[i].kind == EVENT_END     ? ']'
                : event[i].kind == EVENT_COUNTER ? 'C'
                                                 : event[i].tag,
                event[i].kind == EVENT_END ? "" : reader->process.sites.items[event[i].site].name,
                event[i].time_ns, event[i].thread);
            if (event[i].flow)
                at += sprintf(at, event[i].flow < 1000 ? "#%d" : "#new", (int)event[i].flow);
            at = stpcpy(at, event[i].flags & EVENT_UNFINISHED ? "!" : "");
        }
    }
    return text + 1;
}

static void expect(struct reader *reader, const char *events, uint64_t repaired)
{
    CHECK_STR(listing(reader), events);
    CHECK_EQ(import_reader_totals(reader)->repaired, repaired);
    reader->close(reader);
}

#define AT(phase_, name_, time) .phase = (phase_), .name = (name_), .time_ns = (time)
#define ID(value) .has_id = true, .id.number = (value)

static void test_unbalanced_slices(void)
{
    expect(READER_OF({AT('E', "x", 1)}, {AT('B', "a", 2)}, {AT('B', "b", 3)}, {AT('E', NULL, 4)},
                     {AT('X', "c", 9), .duration_ns = -5}),
           "[x1/0 ]1/0 [a2/0 [b3/0 ]4/0 ]9/0! [c9/0 ]9/0", 2);
    expect(READER_OF({AT('B', "a", 1)}, {AT('E', "a", 3)}, {AT('E', "x", 2)}),
           "[a1/0 [x2/0 ]2/0 ]3/0", 1);
    expect(READER_OF({AT('E', "a", 1)}, {AT('B', "a", 1)}, {AT('i', "z", 2)}), "[a1/0 ]1/0 tz2/0",
           0);
    expect(READER_OF({AT('X', "a", INT64_MAX), .duration_ns = INT64_MAX}),
           "[a4611686018427387903/0 ]4611686018427387903/0", 2);
}

static void test_async_ids(void)
{
    expect(READER_OF({AT('b', "a", 1), ID(5)}, {AT('b', "b", 2), .has_id = true, .id.text = "0x5"},
                     {AT('n', "i", 3), ID(5)}, {AT('e', NULL, 3), ID(5)}, {AT('e', "a", 4), ID(5)}),
           "[a1/0#5 [b2/0#5 ti3/0#5 ]3/0#5 ]4/0#5", 0);
    expect(READER_OF({AT('b', "a", 1), ID(5)}, {AT('b', "b", 2), ID(5)}, {AT('e', "a", 3), ID(5)},
                     {AT('e', "b", 4), ID(5)}),
           "[a1/0#5 [b2/1#new ]3/0#5 ]4/1#new", 0);
    expect(READER_OF({AT('b', "a", 1), ID(0)}, {AT('e', "a", 2), ID(0), .pid.number = 1}),
           "[a1/0#new ]2/0#new", 0);
    expect(READER_OF({AT('b', "a", 1), ID(5), .id_is_local = true},
                     {AT('e', "a", 2), ID(5), .id_is_local = true, .pid.number = 1},
                     {AT('i', "z", 3)}),
           "[a1/1#5 [a2/2#5 ]2/2#5 tz3/0 ]3/1#5!", 1);
}

static void test_flows_follow_slices(void)
{
    expect(READER_OF({AT('X', "a", 1), .duration_ns = 4}, {AT('f', "f", 2), ID(8)},
                     {AT('X', "b", 3), .duration_ns = 4, ID(9), .flows_out = true},
                     {AT('s', "no id", 9)}),
           "[a1/0 nf2/1#8 [b3/1 sbind_id3/1#9 ]5/0 ]7/1 tno id9/0", 1);
}

static void test_salted_flows_differ(void)
{
    uint64_t ids[3 * 4];
    size_t count = 0;
    struct reader *reader =
        READER_OF({AT('s', "a", 1), ID(1)}, {AT('s', "a", 2), ID(1), .category = "c"},
                  {AT('s', "a", 3), ID(-1)}, {AT('s', "a", 4), .has_id = true, .id.text = "text"},
                  {AT('f', "a", 5), ID(1)}, {AT('f', "a", 6), ID(-1)});

    for (uint64_t salt = 1; count < COUNT_OF(ids); salt *= 1000) {
        struct event events[6];

        import_reader_shift(reader, 10, salt);
        reader->rewind(reader);
        CHECK_EQ(reader->read(reader, events, 6), 6);
        CHECK(events[0].time_ns == 11 && reader->process.end_ns == 16);
        CHECK(events[0].flow == events[4].flow && events[2].flow == events[5].flow);
        for (size_t i = 0; i < 4; i++)
            ids[count++] = events[i].flow;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            CHECK(!(ids[i] >> 53) && (i == j || ids[i] != ids[j]));
    reader->close(reader);
}

static void test_time_zero(void)
{
    const int64_t late = INT64_C(9000000000000);

    expect(READER_OF({AT('X', "a", 0), .duration_ns = 2}, {AT('i', "b", late)}, {AT('M', "m", 7)}),
           "[a9000000000000/0 tb9000000000000/0 Mm9000000000000/0 ]9000000000002/0", 1);
    expect(READER_OF({AT('X', "a", 0), .duration_ns = 2}, {AT('i', "b", 1000000)}),
           "[a0/0 ]2/0 tb1000000/0", 0);
    expect(READER_OF({AT('X', "a", 0), .duration_ns = late}, {AT('i', "b", late)}),
           "[a0/0 tb9000000000000/0 ]9000000000000/0", 0);
}

static void test_metadata(void)
{
    details_buffer buffer = {0};

    CHECK(details_add_string(&buffer, "name", "n"));
    CHECK(details_add_string(&buffer, "labels", "GPU 0"));
    CHECK(details_add_string(&buffer, "sort_index", "-3"));
    CHECK(details_add(&buffer, &(struct detail){"track", DETAIL_BOOL, .integer = 1}));
    const struct details *all = details_in(&buffer);
    struct reader *reader =
        READER_OF({AT('M', "process_name", 0), .details = all},
                  {AT('M', "process_labels", 0), .details = all},
                  {AT('M', "process_sort_index", 0), .details = all},
                  {AT('M', "thread_name", 0), .tid.number = 5, .details = all},
                  {AT('M', "thread_sort_index", 0), .tid.number = 5, .details = all},
                  {AT('i', "a", 4), .tid.number = 5}, {AT('C', "c", 5), .tid.number = 99},
                  {AT('i', "b", 6), .pid.text = "Spans", .tid.number = -7});
    const struct process *process = &reader->process;

    if (CHECK_EQ(process->subprocesses.count, 2) && CHECK_EQ(process->threads.count, 2)) {
        CHECK_STR(process->subprocesses.items[0].name, "n");
        CHECK_STR(process->subprocesses.items[0].labels, "GPU 0");
        CHECK_EQ(process->subprocesses.items[0].sort_index, -3);
        CHECK_STR(process->subprocesses.items[1].pid_text, "Spans");
        CHECK(process->threads.items[0].kind == TRACK_NAMED);
        CHECK_EQ(process->threads.items[0].sort_index, -3);
        CHECK_STR(process->threads.items[1].name, "-7");
        CHECK_EQ(process->threads.items[1].subprocess, 2);
    }
    CHECK_EQ(import_reader_totals(reader)->first_ns, 4);
    CHECK_EQ(import_reader_totals(reader)->metadata_events, 5);
    expect(reader, "ta4/0 Cc5/0 tb6/1", 0);
    ARRAY_FREE(buffer);
}

static void test_sync_points(void)
{
    details_buffer issuer = {0}, snapshot = {0};

    CHECK(details_add_integer(&issuer, "sync_id", 12));
    CHECK(details_add(&issuer, &(struct detail){"issue_ts", DETAIL_REAL, .real = 1.5}));
    CHECK(details_add_string(&snapshot, "clock", "gpu"));
    CHECK(details_add_integer(&snapshot, "time_ns", 77));
    struct reader *reader = READER_OF({AT('c', "x", 2000), .details = details_in(&issuer)},
                                      {AT('i', "clock_snapshot", 3000), .category = "clock_sync",
                                       .details = details_in(&snapshot)});
    const struct sync_point *points = reader->process.sync_points.items;

    import_reader_shift(reader, -500, 1);
    import_reader_shift(reader, -1000, 1);
    if (CHECK_EQ(reader->process.sync_points.count, 2)) {
        CHECK_STR(points[0].name, "12");
        CHECK(points[0].at.time_ns == 1000 && points[0].at.issued_ns == 500);
        CHECK_STR(points[1].name, "gpu");
        CHECK(points[1].at.reading_ns == 77 && points[1].at.issued_ns == NO_SYNC_TIME);
    }
    expect(reader, "tclock_sync1000/0 tclock_snapshot2000/0", 0);
    ARRAY_FREE(issuer);
    ARRAY_FREE(snapshot);
}

static struct reader *described_reader(const char *description, int times)
{
    struct import *import = import_new();

    import_add(import,
               &(struct import_event){AT('i', "ours", 1), .pid.number = 1001, .tid.number = 1001});
    import_add(import, &(struct import_event){AT('s', "added", 2), ID(3), .pid.number = 77});
    while (times--)
        import_describe(import, description, strlen(description));
    return finish(import);
}

static void test_descriptions(void)
{
    static const char usable[] =
        "{\"format\":1,\"world_size\":2,\"ranks\":[{\"rank\":1,\"pid\":1001}]}";
    static const char *const unusable[] = {
        "{",
        "[]",
        "{\"format\":1,\"world_size\":2,\"ranks\":[]}",
        "{\"format\":2,\"world_size\":2,\"ranks\":[{\"rank\":1}]}",
        "{\"format\":1,\"world_size\":1,\"ranks\":[{\"rank\":1}]}",
        "{\"format\":1,\"world_size\":2,\"ranks\":[{\"rank\":1},{\"rank\":1}]}"};
    struct reader *reader = described_reader(usable, 1);

    CHECK_EQ(reader->process.rank, 1);
    if (CHECK_EQ(reader->process.subprocesses.count, 1))
        CHECK_EQ(reader->process.subprocesses.items[0].system_id, 77);
    import_reader_shift(reader, 0, 1);
    expect(reader, "tours1/0 sadded2/1#3", 0);
    for (size_t i = 0; i <= COUNT_OF(unusable); i++) {
        bool is_repeated = i == COUNT_OF(unusable);

        reader = is_repeated ? described_reader(usable, 2) : described_reader(unusable[i], 1);
        CHECK(!import_reader_totals(reader)->is_described);
        CHECK_EQ(reader->process.damaged_blocks, !is_repeated);
        expect(reader, "tours1/0 sadded2/1#3", 0);
    }
}

/* The oldest sends are forgotten, and then count as the earliest. */
static void test_long_flights(void)
{
    static const char description[] =
        "{\"format\":1,\"world_size\":1,\"ranks\":[{\"rank\":0,\"pid\":0}]}";
    const int64_t sends = 300000, received[] = {5, sends - 100000, sends},
                  sent_ns[] = {1, sends - 100000, sends};
    struct import *import = import_new();
    struct event events[100];
    size_t found = 0;

    for (int64_t i = 1; i <= sends; i++)
        import_add(import, &(struct import_event){AT('s', "message", i), ID(i), .category = "mpi"});
    for (size_t i = 0; i < COUNT_OF(received); i++)
        import_add(import, &(struct import_event){AT('f', "message", sends + 1), ID(received[i]),
                                                  .category = "mpi", .binds_to_enclosing = true});
    import_describe(import, description, strlen(description));
    struct reader *reader = finish(import);
    for (size_t count; (count = reader->read(reader, events, COUNT_OF(events)));)
        for (size_t i = 0; i < count; i++)
            if (events[i].kind == EVENT_RECEIVE && CHECK(found < COUNT_OF(sent_ns)))
                CHECK_EQ(events[i].sent_ns, sent_ns[found++]);
    CHECK_EQ(found, COUNT_OF(sent_ns));
    reader->close(reader);
}

static bool imports(size_t count, char error[ERROR_SIZE])
{
    struct import *import = import_new();
    reader_list readers = {0};

    for (size_t i = 0; i < count; i++)
        import_add(import, &(struct import_event){AT('i', "a", 1)});
    bool finished = import_finish(import, &readers, error);
    if (finished)
        readers.items[0]->close(readers.items[0]);
    ARRAY_FREE(readers);
    return finished;
}

static void test_no_room_on_disk(void)
{
    struct rlimit before, limit;
    char error[ERROR_SIZE];

    getrlimit(RLIMIT_FSIZE, &before);
    limit = (struct rlimit){1 << 20, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
    bool fitted = imports(100000, error);
    setrlimit(RLIMIT_FSIZE, &before);
    if (CHECK(!fitted))
        CHECK_CONTAINS(error, "TMPDIR");

    setenv("TMPDIR", "/dev/null/none", 1);
    CHECK(imports(0, error) && imports(10000, error));
    if (CHECK(!imports(100000, error)))
        CHECK_CONTAINS(error, "/dev/null/none");
}

int main(void)
{
    for (uint64_t seed = 1; seed <= 90 && !check_failures; seed++) {
        random_seed(seed);
        test_random_import(seed % 3 == 0 ? TINY_MEMORY : seed % 3 == 1 ? 6000 : IMPORT_MEMORY_SIZE);
    }
    test_unbalanced_slices();
    test_async_ids();
    test_flows_follow_slices();
    test_salted_flows_differ();
    test_time_zero();
    test_metadata();
    test_sync_points();
    test_descriptions();
    test_long_flights();
    test_no_room_on_disk();
    return check_result();
}
