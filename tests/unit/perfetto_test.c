/* The Perfetto writer and reader, held against their JSON counterparts. */
#include "base/files.h"
#include "support/check.h"
#include "support/seeded.h"
#include "trace/formats/json/json_writer.h"
#include "trace/formats/perfetto/perfetto_reader.h"
#include "trace/formats/perfetto/perfetto_writer.h"
#include "trace/json_text/json_details.h"
#include "trace/json_text/json_text.h"
#include "trace/output/writer.h"
#include "trace/team/team.h"

#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    RANKS = 3,
    THREADS = 5,
    SITES = 1500,
    DEPTH_LIMIT = 6,
    RECORDED_DETAILS_LIMIT = 16 << 10
};

#define PICK(choices) (choices)[random_below(COUNT_OF(choices))]

static const char *const texts[] = {"",           "a", "step 1", "quo\"te\n", "gr\xc3\xbc\xc3\x9f",
                                    "bad\xff\xc3"};
static const char description[] = "{\"format\":1,\"ranks\":[]}";

typedef ARRAY(char *) lines;

struct trace {
    int fd;
    size_t size, largest_piece;
    ARRAY(size_t) piece_starts;
};

struct rank {
    struct process process;
    struct shown_process shown[2];
    int32_t tids[THREADS];
    int depths[THREADS];
    int64_t time_ns;
    struct stream *stream;
};

static void start_rank(struct rank *rank, int32_t number)
{
    static char name[] = "rank", child[] = "child", pid_text[] = "GPU";
    static const enum track_kind kinds[THREADS] = {[2] = TRACK_NAMED, [3] = TRACK_ASYNC};
    struct process *process = &rank->process;
    char site[32];

    *rank = (struct rank){
        .process.rank = number,
        .shown = {{1000 + number, number, name, "", NULL},
                  {2000 + number, -(INT64_C(1) << 40), child, "x,y", number ? NULL : pid_text}}};
    CHECK(process_add_subprocess(process, (struct subprocess){0}));
    for (int32_t i = 0; i < THREADS; i++) {
        CHECK(ARRAY_PUSH(process->threads, (struct thread){70 + i, kinds[i], i == 4, i - 2, "t",
                                                           TRACK_ROLE_PROGRAM}));
        rank->tids[i] = (i ? 3000 + 1000 * i : 1000) + number;
    }
    for (uint32_t i = 1; i < SITES; i++) {
        snprintf(site, sizeof site, "%s%u", PICK(texts), i);
        CHECK(process_set_site(process, i,
                               (const char *[]){site, PICK(texts), PICK(texts), PICK(texts)}, i));
    }
    for (uint64_t i = 0; i < 100; i++)
        CHECK(ARRAY_PUSH(process->comms, (struct comm){.id = i, .name = strdup(PICK(texts))}));
}

static const struct details *random_details(details_buffer *buffer)
{
    static const char *const values[] = {"null", "[1,{\"a\":[]}]", "18446744073709551616", "{}"};
    static const double reals[] = {0.1, -2, 1e300, NAN, -INFINITY};
    static const int64_t integers[] = {0, -1, INT64_MIN, INT64_MAX, 300};
    char key[32];

    buffer->count = 0;
    for (int64_t left = random_below(4); left; left--) {
        struct detail detail = {key, (enum detail_type)(DETAIL_INTEGER + random_below(5)),
                                !random_below(5), .integer = 1};

        snprintf(key, sizeof key, "%s%d", PICK(texts), (int)random_below(5000));
        if (detail.type == DETAIL_INTEGER)
            detail.integer = PICK(integers);
        else if (detail.type == DETAIL_REAL)
            detail.real = PICK(reals);
        else if (detail.type != DETAIL_BOOL)
            detail.length =
                strlen(detail.text = detail.type == DETAIL_JSON ? PICK(values) : PICK(texts));
        CHECK(details_add(buffer, &detail));
    }
    return details_in(buffer);
}

static struct event random_event(struct rank *rank, details_buffer *buffer)
{
    static const enum event_kind kinds[] = {EVENT_BEGIN, EVENT_BEGIN,   EVENT_END,     EVENT_END,
                                            EVENT_POLLS, EVENT_INSTANT, EVENT_COUNTER, EVENT_FLOW,
                                            EVENT_OTHER, EVENT_SEND,    EVENT_RECEIVE};
    static const uint16_t flags[] = {0,
                                     EVENT_IS_MPI_TIME,
                                     EVENT_IS_MPI_TIME | EVENT_IS_COLLECTIVE | EVENT_FAILED,
                                     EVENT_UNFINISHED | EVENT_ESTIMATED,
                                     EVENT_CLIPPED | EVENT_UNCERTAIN,
                                     EVENT_STANDS_ALONE | EVENT_HAS_ARROW,
                                     EVENT_HIDDEN};
    uint32_t thread = (uint32_t)random_below(THREADS);
    enum event_kind kind = PICK(kinds);
    int *depth = &rank->depths[thread];

    /* Each thread lags by its own amount, so a rank's times also go back. */
    rank->time_ns += random_below(3) * random_below(100000);
    if ((kind == EVENT_BEGIN && *depth == DEPTH_LIMIT - 1) || (kind == EVENT_END && !*depth) ||
        (kind == EVENT_POLLS && thread == 3))
        kind = EVENT_INSTANT;
    *depth += (kind == EVENT_BEGIN) - (kind == EVENT_END);
    struct event event = event_at(rank->time_ns + 5000 * (int64_t)thread, thread, kind);

    event.site = (uint32_t)random_below(random_below(2) ? 5 : SITES + 1);
    event.comm = (uint32_t)random_below(101);
    event.flags = PICK(flags);
    event.flow = (uint64_t)random_below(1000) << random_below(kind < EVENT_SEND ? 55 : 40);
    event.peer = (int32_t)random_below(300) - 1;
    event.bytes = random_below(3) - 1;
    event.tag = kind == EVENT_INSTANT ? "tpg"[random_below(3)]
                : kind == EVENT_FLOW  ? "stfn"[random_below(4)]
                : kind == EVENT_OTHER ? "RNO\""[random_below(4)]
                                      : (int32_t)random_below(3) - 1;
    if (kind == EVENT_POLLS) {
        event.calls = (uint64_t)random_below(1000);
        event.observed_ns = random_below(1000);
        rank->time_ns += event.estimated_ns = random_below(1000);
    } else if (kind != EVENT_BEGIN && kind < EVENT_SEND) {
        event_set_details(&event, random_details(buffer));
    }
    return event;
}

static void save_pieces(struct trace *trace, struct packer *packer)
{
    packer_flush(packer);
    CHECK(!packer->failed);
    const piece_list *pieces = packer_pieces(packer);

    for (size_t at = 0; at < pieces->count;) {
        const struct piece *piece = (const struct piece *)(pieces->items + at);

        CHECK(ARRAY_PUSH(trace->piece_starts, trace->size));
        CHECK(file_write(trace->fd, piece + 1, piece->size, trace->size));
        trace->size += piece->size;
        trace->largest_piece = MAX(trace->largest_piece, piece_span(piece));
        at += piece_span(piece);
    }
    packer_free(packer);
}

/* If there are `given` details, all events that can have any get those. */
static struct trace write_trace(const struct writer *writer, uint64_t seed, int count,
                                const struct details *given)
{
    struct trace trace = {.fd = memfd_create("trace", 0)};
    void (*add)(struct packer *, const char *, size_t) =
        writer->add_description ? writer->add_description : packer_add;
    struct rank ranks[RANKS], *rank = ranks;
    details_buffer buffer = {0};
    struct packer packer;

    random_seed(seed);
    CHECK(packer_start(&packer, writer->frame, writer->frame));
    for (int32_t i = 0; i < RANKS; i++) {
        start_rank(&ranks[i], i);
        ranks[i].stream =
            writer->open(&(struct stream_setup){&ranks[i].process, ranks[i].shown, ranks[i].tids,
                                                .origin_ns = -7, .opens_file = !i},
                         &packer);
    }
    for (int i = 0; i < count; i++) {
        rank = random_below(2000) ? rank : &ranks[random_below(RANKS)];
        struct event event = random_event(rank, &buffer);

        if (given && event_details(&event))
            event.details = given;
        CHECK(writer->write(rank->stream, &event, 1));
    }
    for (rank = ranks; rank < ranks + RANKS; rank++) {
        for (uint32_t thread = 0; thread < THREADS; thread++) {
            struct event end = event_at(rank->time_ns + 100000, thread, EVENT_END);

            while (rank->depths[thread]--)
                CHECK(writer->write(rank->stream, &end, 1));
        }
        writer->close(rank->stream);
        process_free(&rank->process);
    }
    add(&packer, writer->before_description, strlen(writer->before_description));
    add(&packer, description, strlen(description));
    add(&packer, writer->after_description, strlen(writer->after_description));
    save_pieces(&trace, &packer);
    ARRAY_FREE(buffer);
    return trace;
}

static void free_trace(struct trace *trace)
{
    close(trace->fd);
    ARRAY_FREE(trace->piece_starts);
}

/* One line for each event, in which a begin and its end have become an "X". */
struct listing {
    lines lines;
    struct {
        char *head;
        int64_t time_ns;
    } open[RANKS][8][DEPTH_LIMIT];
    int depths[RANKS][8];
    bool is_described;
    struct perfetto_findings findings;
};

static char *json_of_details(const struct details *details, bool fields)
{
    char *text = malloc(details_json_size(details) + 1);

    *put_details(text, details, fields) = '\0';
    return text;
}

static bool list_event(void *context, struct import_event *event)
{
    /* Only JSON needs these. */
    if (event->name && strcmp(event->name, IDLE_END_NAME) == 0)
        return true;
    struct listing *listing = context;
    char *arguments = json_of_details(event->details, false),
         *fields = json_of_details(event->details, true);
    int64_t rank = event->tid.number % 1000, thread = event->tid.number / 1000;
    int *depth = &listing->depths[rank][thread];
    char *head = NULL, *line;

    if (event->phase == 'E' && CHECK(*depth)) {
        head = listing->open[rank][thread][--*depth].head;
        event->duration_ns = event->time_ns - listing->open[rank][thread][*depth].time_ns;
        event->time_ns -= event->duration_ns;
        CHECK(asprintf(&line, "%s%s|%s|%" PRId64, head, arguments, fields, event->duration_ns) > 0);
    } else {
        CHECK(asprintf(
                  &head, "%c %s|%s|%" PRId64 " %s %" PRId64 " %" PRId64 " %d %d %d %" PRId64 "%s",
                  event->phase == 'B' ? 'X' : event->phase, event->name,
                  event->category ? event->category : "", event->pid.number,
                  check_printable(event->pid.text), event->tid.number, event->time_ns, event->scope,
                  event->binds_to_enclosing, event->has_id, event->id.number, arguments) > 0);
        CHECK(asprintf(&line, "%s|%s|%" PRId64, head, fields, event->duration_ns) > 0);
    }
    if (event->phase == 'B' && CHECK(*depth < DEPTH_LIMIT)) {
        listing->open[rank][thread][*depth].head = head;
        listing->open[rank][thread][(*depth)++].time_ns = event->time_ns;
        free(line);
    } else {
        CHECK(ARRAY_PUSH(listing->lines, line));
        free(head);
    }
    free(arguments);
    free(fields);
    return true;
}

static bool list_description(void *context, const char *value, size_t size)
{
    ((struct listing *)context)->is_described =
        CHECK_STR(value, description) && CHECK_EQ(size, strlen(value));
    return true;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct listing list(const struct trace *trace, bool is_json)
{
    struct listing listing = {0};
    struct json_handler handler = {&listing, list_event, .description = list_description};
    struct json_findings findings;

    lseek(trace->fd, 0, SEEK_SET);
    CHECK_EQ(is_json ? json_read_file(trace->fd, &handler, &findings)
                     : perfetto_scan(trace->fd, &handler, &listing.findings),
             JSON_READ);
    if (listing.lines.count)
        qsort(listing.lines.items, listing.lines.count, sizeof(char *), compare_lines);
    for (int rank = 0; rank < RANKS; rank++)
        for (int thread = 0; thread < 8; thread++)
            while (listing.depths[rank][thread])
                free(listing.open[rank][thread][--listing.depths[rank][thread]].head);
    return listing;
}

static void free_listing(struct listing *listing)
{
    for (size_t i = 0; i < listing->lines.count; i++)
        free(listing->lines.items[i]);
    ARRAY_FREE(listing->lines);
}

/* Returns the size of the largest piece. */
static size_t check_same_as_json(uint64_t seed, int count, const struct details *given)
{
    struct trace json = write_trace(&json_writer, seed, count, given);
    struct trace protobuf = write_trace(&perfetto_writer, seed, count, given);
    struct listing expected = list(&json, true), actual = list(&protobuf, false);

    CHECK(expected.lines.count > (size_t)count / 2);
    CHECK(!given || json.size > given->size);
    CHECK_EQ(actual.lines.count, expected.lines.count);
    for (size_t i = 0; i < MIN(actual.lines.count, expected.lines.count); i++)
        if (!CHECK_STR(actual.lines.items[i], expected.lines.items[i]))
            break;
    CHECK(actual.is_described && !actual.findings.cut);
    CHECK_EQ(actual.findings.damaged, 0);
    for (enum omission kind = 0; kind < OMISSION_COUNT; kind++)
        CHECK_EQ(actual.findings.omitted[kind], 0);
    free_listing(&expected);
    free_listing(&actual);
    free_trace(&json);
    free_trace(&protobuf);
    return protobuf.largest_piece;
}

static void test_large_details(void)
{
    details_buffer details = {0};
    char key[3] = "", *text = calloc(DETAILS_SIZE_LIMIT, 1);

    /* What grows most: short keys that all differ, each of which is also a counter's track. */
    random_seed(1);
    while (details.count < RECORDED_DETAILS_LIMIT) {
        key[0] = (char)(1 + random_below(255));
        key[1] = (char)(1 + random_below(255));
        CHECK(details_add(
            &details,
            &(struct detail){key, random_below(4) ? DETAIL_BOOL : DETAIL_INTEGER, .integer = 1}));
    }
    CHECK(check_same_as_json(1, 150, details_in(&details)) <= PARCEL_SIZE_LIMIT);

    details.count = 0;
    CHECK(details_add_string(&details, "k", memset(text, 'x', DETAILS_SIZE_LIMIT - 200)));
    check_same_as_json(3, 4, details_in(&details));
    free(text);
    ARRAY_FREE(details);
}

/* Returns how many lines are left. None may be new, but for slices that say they are unfinished. */
static size_t check_part_of(const struct listing *whole, const struct listing *part)
{
    for (size_t i = 0; i < part->lines.count; i++)
        if (!bsearch(&part->lines.items[i], whole->lines.items, whole->lines.count, sizeof(char *),
                     compare_lines) &&
            !CHECK_CONTAINS(part->lines.items[i], "\"unfinished\":true||"))
            break;
    return part->lines.count;
}

static void test_damage_costs_one_piece(const struct trace *trace, const struct listing *whole)
{
    /* The tag, the length, the field's number, the gzip header and the data. */
    static const size_t places[] = {0, 2, 4, 6, 11, 5000};
    size_t pieces = trace->piece_starts.count;

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        size_t start = trace->piece_starts.items[i % (pieces - 1)];
        unsigned char byte;

        file_read(trace->fd, &byte, 1, start + places[i]);
        CHECK(file_write(trace->fd, &(unsigned char){byte ^ 0x14}, 1, start + places[i]));
        struct listing part = list(trace, false);
        size_t left = check_part_of(whole, &part);

        CHECK(left < whole->lines.count &&
              left > whole->lines.count * (2 * pieces - 3) / (2 * pieces));
        CHECK(part.is_described && !part.findings.cut);
        CHECK_EQ(part.findings.damaged, 1);
        CHECK_EQ(part.findings.damage_offset, start);
        free_listing(&part);
        CHECK(file_write(trace->fd, &byte, 1, start + places[i]));
    }
}

static void test_truncation_keeps_what_came_before(const struct trace *trace,
                                                   const struct listing *whole)
{
    const size_t *starts = trace->piece_starts.items;
    const size_t sizes[] = {starts[2] + 9000, starts[2], starts[1] + 9000, starts[1] + 2, 9000};
    size_t before = whole->lines.count;

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        CHECK_EQ(ftruncate(trace->fd, (off_t)sizes[i]), 0);
        struct listing part = list(trace, false);
        size_t left = check_part_of(whole, &part);

        CHECK(left && left < before);
        CHECK(!part.is_described && part.findings.cut && !part.findings.damaged);
        CHECK_EQ(part.findings.cut_offset, sizes[i]);
        before = left;
        free_listing(&part);
    }
}

#define IS_TRACE(literal) perfetto_is_trace(literal, sizeof(literal) - 1)

static void test_recognition(const struct trace *trace)
{
    char start[PERFETTO_PROBE_SIZE];

    CHECK(perfetto_is_trace(start, file_read(trace->fd, start, sizeof start, 0)));
    CHECK(IS_TRACE("\n\x02\x50\x01"));
    CHECK(IS_TRACE("\n\x02\x50\x01\n\x7f\x50"));
    CHECK(!IS_TRACE(""));
    CHECK(!IS_TRACE("\n{\"traceEvents\":[]}"));
    CHECK(!IS_TRACE("\n\n\t[\r\n"));
    CHECK(!IS_TRACE("\n\0[\0]\0"));
    CHECK(!IS_TRACE("\n\x02\x07\x01"));
    CHECK(!IS_TRACE("\x1f\x8b\x08"));
}

int main(void)
{
    for (uint64_t seed = 1; seed <= 3; seed++)
        check_same_as_json(seed, 20000, NULL);
    test_large_details();

    struct trace trace = write_trace(&perfetto_writer, 4, 16000, NULL);
    struct listing whole = list(&trace, false);

    test_recognition(&trace);
    if (CHECK(trace.piece_starts.count >= 4)) {
        test_damage_costs_one_piece(&trace, &whole);
        test_truncation_keeps_what_came_before(&trace, &whole);
    }
    free_listing(&whole);
    free_trace(&trace);
    return check_result();
}
