/* Takes random events through every format and back. They must be the same in the model, and give
 * the same JSON again. */
#include "random_ranks.h"
#include "trace/formats/json/json_reader.h"
#include "trace/formats/native/native_reader.h"
#include "trace/formats/perfetto/perfetto_reader.h"
#include "trace/json_text/json_details.h"
#include "trace/json_text/json_text.h"
#include "trace/pipeline/pipeline.h"
#include "trace/team/thread_team.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct format {
    const char *name;
    enum trace_format format;
    bool as_array;
} formats[] = {
    {"JSON", FORMAT_JSON, false},      {"JSON array", FORMAT_JSON, true},
    {"gzip", FORMAT_JSON_GZIP, false}, {"pftrace", FORMAT_PERFETTO, false},
    {"native", FORMAT_NATIVE, false},
};

static void write_share(struct team *team, void *context)
{
    struct pipeline_input share = *(const struct pipeline_input *)context;
    struct summary summary;
    char error[ERROR_SIZE];

    if (team->size > 1) {
        share.readers += team->member;
        share.reader_count = team->member ? share.reader_count - 1 : 1;
    }
    if (!pipeline_run(team, &share, &summary, error))
        check_fail("%s\n", error);
}

static int write_trace(const reader_list *readers, const struct format *format)
{
    const struct process *first = &readers->items[0]->process;
    int32_t *member_of_rank = malloc((size_t)first->world_size * sizeof *member_of_rank);
    struct team team = {.size = readers->count > 1 ? 2 : 1,
                        .world_size = first->world_size,
                        .member_of_rank = member_of_rank};
    struct pipeline_input input = {.readers = readers->items,
                                   .reader_count = readers->count,
                                   .output_fd = memfd_create("trace", 0),
                                   .format = format->format,
                                   .as_array = format->as_array,
                                   .id = first->id,
                                   .layout = first->layout};

    memset(member_of_rank, 0xff, (size_t)first->world_size * sizeof *member_of_rank);
    for (size_t i = 0; i < readers->count; i++) {
        readers->items[i]->rewind(readers->items[i]);
        member_of_rank[readers->items[i]->process.rank] = i > 0;
    }
    CHECK(thread_team_run(&team, write_share, &input));
    free(member_of_rank);
    return input.output_fd;
}

static bool take_event(void *import, struct import_event *event)
{
    return import_add(import, event);
}

static bool take_description(void *import, const char *text, size_t size)
{
    return import_describe(import, text, size);
}

static reader_list import_trace(int fd, const struct format *format)
{
    struct import_space *space = import_space_new(random_below(2) ? 4000 : IMPORT_MEMORY_SIZE);
    struct import *import = import_new_in(space);
    struct json_handler handler = {import, take_event, .description = take_description};
    struct json_findings findings;
    reader_list readers = {0};
    char error[ERROR_SIZE] = "";

    import_space_release(space);
    import_take_as_file(import);
    lseek(fd, 0, SEEK_SET);
    if (format->format == FORMAT_PERFETTO)
        CHECK(perfetto_read(fd, "trace", import, NULL, error));
    else
        CHECK(json_read_file(fd, &handler, &findings) == JSON_READ && json_is_flawless(&findings));
    if (CHECK(import_finish(import, &readers, error))) {
        const struct import_totals *totals = import_reader_totals(readers.items[0]);

        CHECK(totals->is_described);
        CHECK_EQ(totals->moved + totals->unfinished + totals->repaired, 0);
    }
    CHECK_STR(error, "");
    return readers;
}

static reader_list open_native(struct native_file *file, int fd)
{
    reader_list readers = {0};
    char error[ERROR_SIZE];

    CHECK(native_file_open(file, fd, error));
    for (size_t i = 0; i < file->ranks.count; i++)
        CHECK(ARRAY_PUSH(readers, native_reader_open(file, &file->ranks.items[i])));
    return readers;
}

static void close_readers(reader_list *readers)
{
    for (size_t i = 0; i < readers->count; i++)
        readers->items[i]->close(readers->items[i]);
    ARRAY_FREE(*readers);
}

/* Text whose lines are in no particular order. */
struct listing {
    char *text;
    size_t size;
    ARRAY(char *) lines;
};

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Bad UTF-8 is written as an escape, which is read as the character. Only some lines have commas.
 */
static void sort_lines(struct listing *listing)
{
    char *to = listing->text, *rest;

    for (const char *from = to; *from;) {
        if (*from == '\\' && strncmp(from, "\\ufffd", 6) == 0) {
            to = PUT_LITERAL(to, "\xef\xbf\xbd");
            from += 6;
        } else if (*from == ',' && from[1] == '\n') {
            from++;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    /* Idle ends depend on the order of events with one time, which no format keeps. */
    for (char *line = strtok_r(listing->text, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        if (!strstr(line, "\"" IDLE_END_NAME "\""))
            CHECK(ARRAY_PUSH(listing->lines, line));
    if (listing->lines.count)
        qsort(listing->lines.items, listing->lines.count, sizeof(char *), compare_lines);
}

static struct listing json_listing(const reader_list *readers)
{
    int fd = write_trace(readers, &formats[0]);
    struct listing listing = {.size = (size_t)lseek(fd, 0, SEEK_END)};

    listing.text = calloc(listing.size + 1, 1);
    CHECK_EQ(pread(fd, listing.text, listing.size, 0), listing.size);
    close(fd);
    sort_lines(&listing);
    return listing;
}

static void print_text(FILE *out, const char *text)
{
    char quoted[JSON_STRING_SIZE(THREAD_NAME_SIZE)];

    fwrite(quoted, 1, (size_t)(put_string(quoted, text ? text : "") - quoted), out);
}

/* JSON has no place for NaN and bad UTF-8, which a format that `is_exact` keeps. */
static void print_details(FILE *out, const struct details *details, bool is_exact)
{
    char *text = malloc(details_json_size(details) + 1);
    char *fields = stpcpy(put_details(text, details, false), details ? ";" : "");
    uint64_t sum = 0;

    fwrite(text, 1, (size_t)(put_details(fields, details, true) - text), out);
    for (size_t i = 0; is_exact && details && i < details->size; i++)
        sum = sum * 131 + details->bytes[i];
    fprintf(out, " %" PRIx64, sum);
    free(text);
}

static void print_comm(FILE *out, const struct process *process, uint32_t number)
{
    const struct comm *comm = process_comm(process, number);

    if (!comm)
        return;
    fprintf(out, " comm %" PRIx64 " of kind %d as %d with %d ", comm->id, comm->kind,
            comm->own_rank, process_world_rank(process, number, 1));
    print_text(out, comm->name);
}

/* Viewers make their own async tracks, so those are not told apart. */
static void print_place(FILE *out, const struct process *process, const struct event *event)
{
    const struct thread *thread = &process->threads.items[event->thread];

    fprintf(out, "%d.%u at %" PRId64 " track %d", process->rank, thread->subprocess, event->time_ns,
            thread->kind);
    if (thread->kind == TRACK_ASYNC)
        return;
    fprintf(out, " %d %d role %d ", thread->system_id, thread->sort_index, thread->role);
    print_text(out, thread->name);
}

static void print_event(FILE *out, const struct process *process, const struct event *event,
                        const struct event *begin)
{
    print_place(out, process, event);
    fprintf(out, " kind %d flags %x id %" PRIx64 " [%" PRId64 " %d %d]", event->kind, event->flags,
            event->flow, event->bytes, event->peer, event->tag);
    if (event->flags & EVENT_HAS_ARROW)
        fprintf(out, " sent %" PRId64, event->sent_ns);
    if (begin)
        fprintf(out, " from %" PRId64 " flags %x id %" PRIx64, begin->time_ns, begin->flags,
                begin->flow);
    print_comm(out, process, event->comm);
    if (!event_has_site(event)) {
        fprintf(out, " request %u", event->request);
        return;
    }
    const struct site *site = &process->sites.items[(begin ? begin : event)->site];
    fprintf(out, " meaning %x ", meaning_packed(site->meaning));
    print_text(out, site->name);
    print_text(out, site->category);
    if (begin || event->kind == EVENT_INSTANT) {
        print_text(out, site->function);
        print_text(out, site->file);
        fprintf(out, "%u", site->line);
    }
}

typedef ARRAY(struct event) event_stack;

/* Of slices with the same ends, the times alone do not tell which is the outer one. */
static size_t twins_around(const event_stack *open, const struct event *begin)
{
    size_t count = 0;

    for (size_t i = 0; i < open->count; i++)
        count += open->items[i].time_ns == begin->time_ns;
    return count;
}

static void print_events(FILE *out, struct reader *reader, bool is_exact)
{
    const struct process *process = &reader->process;
    event_stack *stacks = calloc(process->threads.count + 1, sizeof *stacks);
    struct event events[16];
    int64_t latest_ns = 0;

    reader->rewind(reader);
    for (size_t count; (count = reader->read(reader, events, COUNT_OF(events)));) {
        for (const struct event *event = events; event < events + count; event++) {
            event_stack *open = &stacks[event->thread];
            const struct event *begin = NULL;

            CHECK(event->time_ns >= latest_ns);
            latest_ns = event->time_ns;
            if (event->kind == EVENT_BEGIN) {
                CHECK(ARRAY_PUSH(*open, *event));
                continue;
            }
            if (event->kind == EVENT_END && CHECK(open->count))
                begin = &open->items[--open->count];
            print_event(out, process, event, begin);
            if (begin && begin->time_ns < event->time_ns && !begin->flow)
                fprintf(out, " twins %zu", twins_around(open, begin));
            print_details(out, event_details(event), is_exact);
            fputc('\n', out);
        }
    }
    for (size_t i = 0; i < process->threads.count; i++) {
        CHECK_EQ(stacks[i].count, 0);
        ARRAY_FREE(stacks[i]);
    }
    free(stacks);
}

static struct listing model_listing(const reader_list *readers, bool is_exact)
{
    struct listing listing = {0};
    FILE *out = open_memstream(&listing.text, &listing.size);

    for (size_t i = 0; i < readers->count; i++)
        print_events(out, readers->items[i], is_exact);
    fclose(out);
    sort_lines(&listing);
    return listing;
}

static void free_listing(struct listing *listing)
{
    ARRAY_FREE(listing->lines);
    free(listing->text);
}

static void check_same(const struct listing *expected, struct listing got, const char *format)
{
    for (size_t i = 0; i < MAX(expected->lines.count, got.lines.count); i++) {
        const char *wanted = i < expected->lines.count ? expected->lines.items[i] : "";
        const char *found = i < got.lines.count ? got.lines.items[i] : "";

        if (strcmp(wanted, found) != 0) {
            check_fail("from %s:\nwanted %.900s\n found %.900s\n", format, wanted, found);
            break;
        }
    }
    free_listing(&got);
}

static void take_through_formats(reader_list ranks)
{
    struct listing json = json_listing(&ranks);
    struct listing models[] = {model_listing(&ranks, false), model_listing(&ranks, true)};

    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        bool is_native = format->format == FORMAT_NATIVE;
        int fd = write_trace(&ranks, format);
        struct native_file file = {0};
        reader_list back = is_native ? open_native(&file, fd) : import_trace(fd, format);

        if (CHECK_EQ(back.count, ranks.count)) {
            check_same(&models[is_native], model_listing(&back, is_native), format->name);
            check_same(&json, json_listing(&back), format->name);
        }
        close_readers(&back);
        native_file_close(&file);
        close(fd);
    }
    free_listing(&json);
    free_listing(&models[0]);
    free_listing(&models[1]);
    close_readers(&ranks);
}

/* An argument asks for that many seeds. */
int main(int argc, char **argv)
{
    static const int32_t world_sizes[] = {1, 2, 3, 4, 7, 1200};
    uint64_t last_seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 40;

    for (uint64_t seed = 1; seed <= last_seed && !check_failures; seed++) {
        random_seed(seed);
        int32_t world_size = PICK(world_sizes);
        int steps = seed % 20 == 0 ? 6000 : (int)random_below(seed % 5 ? 500 : 8);

        take_through_formats(random_ranks(world_size, steps, seed % 2, seed % 40 == 7 ? 2 : 0));
        if (check_failures)
            fprintf(stderr, "with seed %" PRIu64 "\n", seed);
    }
    return check_result();
}
