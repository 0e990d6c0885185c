/* Topics about what happens at one moment: logs, instants, messages and samples of counters. */
#include "base/hash.h"
#include "query/topics.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define NO_LOGS "the trace has no log messages; a program records them with rankweave_log()"
#define NO_INSTANTS "the trace has no instants; a program records them with rankweave_instant()"
#define NO_MESSAGES                                                                             \
    "the trace has no messages from one rank to another; 'rankweave run' records MPI's unless " \
    "--include or --exclude hides them, and 'rankweave query collectives' has the collectives"
#define NO_COUNTERS                                                                               \
    "the trace has no counters; a program records them with rankweave_counter(), and 'rankweave " \
    "run --scheduling' records the use of CPU and memory"

static void list_log(struct answer *answer, const struct item *item)
{
    answer_list(answer, item->thread,
                CELLS(MOMENT_CELL(item->start_ns), text_cell(item->site->name),
                      text_cell(item_text(item, "text"))));
}

static void list_instant(struct answer *answer, const struct item *item)
{
    answer_list(answer, item->thread,
                CELLS(MOMENT_CELL(item->start_ns), text_cell(item->site->name),
                      text_cell(item->site->category),
                      answer_arguments(answer, event_details(item->event))));
}

static void list_message(struct answer *answer, const struct item *item)
{
    const struct event *receive = item->event;
    const struct comm *comm = process_comm(answer->walk.rank->process, receive->comm);
    bool is_matched = receive->flags & EVENT_HAS_ARROW;
    int64_t sent_ns = is_matched ? receive->sent_ns : 0;
    char id[COMM_ID_TEXT_SIZE] = "";

    if (comm)
        comm_id_text(comm->id, id);
    answer_list(answer, item->thread,
                CELLS(text_cell(item->site->name), known_cell(receive->peer),
                      known_cell(receive->tag), known_cell(receive->bytes),
                      cell_if(is_matched, MOMENT_CELL(sent_ns)), MOMENT_CELL(item->start_ns),
                      cell_if(is_matched, DURATION_CELL(item->start_ns - sent_ns)), text_cell(id),
                      text_cell(comm ? comm->name : NULL)));
}

struct sample {
    size_t offset;
    const char *series;
    double value;
    char text[512];
};

/* An imported number keeps its text, and some tools write numbers as strings. NaN for the rest. */
static double number_in(const struct detail *detail)
{
    char *rest;

    if (detail->type == DETAIL_INTEGER || detail->type == DETAIL_BOOL)
        return (double)detail->integer;
    if (detail->type == DETAIL_REAL)
        return detail->real;
    double number = strtod(detail->text, &rest);

    return rest == detail->text || *rest ? NAN : number;
}

/* Chrome's format tells counters of one name apart by their id. */
static void add_counter_id(struct sample *sample, const struct details *details)
{
    const char *series = sample->series;
    struct detail id;

    for (size_t offset = 0; details_next(details, &offset, &id);) {
        if (!id.is_field || strcmp(id.key, "id") != 0)
            continue;
        if (id.type >= DETAIL_STRING)
            snprintf(sample->text, sizeof sample->text, "%.400s [%.100s]", series, id.text);
        else
            snprintf(sample->text, sizeof sample->text, "%.400s [%" PRId64 "]", series, id.integer);
        sample->series = sample->text;
    }
}

/* Moves on to the next series that is a finite number. */
static bool next_sample(const struct item *item, struct sample *sample)
{
    const struct details *details = event_details(item->event);
    struct detail detail;

    while (details_next(details, &sample->offset, &detail)) {
        sample->series = detail.key;
        sample->value = detail.is_field ? NAN : number_in(&detail);
        if (isfinite(sample->value)) {
            add_counter_id(sample, details);
            return true;
        }
    }
    return false;
}

static void list_sample(struct answer *answer, const struct item *item)
{
    for (struct sample sample = {0}; next_sample(item, &sample);)
        answer_list(answer, item->thread,
                    CELLS(MOMENT_CELL(item->start_ns), text_cell(item->site->name),
                          text_cell(sample.series), text_cell(item->site->category),
                          real_cell(sample.value)));
}

struct counter_row {
    struct group_row row;
    int64_t count, first_ns, last_ns;
    double min, max, first, last;
    long double sum;
};

static void add_sample(struct counter_row *counter, int64_t time_ns, double value)
{
    bool is_new = !counter->count++;

    counter->sum += value;
    counter->min = is_new ? value : MIN(counter->min, value);
    counter->max = is_new ? value : MAX(counter->max, value);
    if (is_new || time_ns < counter->first_ns) {
        counter->first_ns = time_ns;
        counter->first = value;
    }
    if (is_new || time_ns >= counter->last_ns) {
        counter->last_ns = time_ns;
        counter->last = value;
    }
}

static void count_sample(struct answer *answer, const struct item *item)
{
    for (struct sample sample = {0}; next_sample(item, &sample);) {
        struct counter_row *counter =
            answer_row(answer, item, hash_add_text(item->site->hash, sample.series), sample.series);

        if (counter)
            add_sample(counter, item->start_ns, sample.value);
    }
}

static void write_counter(struct answer *answer, const struct group_row *row)
{
    const struct counter_row *counter = (const struct counter_row *)row;

    answer_write(answer, row,
                 CELLS(text_cell(row->name), text_cell(row->part), text_cell(row->category),
                       INTEGER_CELL(counter->count), real_cell(counter->min),
                       real_cell(counter->max), real_cell((double)(counter->sum / counter->count)),
                       real_cell((double)counter->sum), real_cell(counter->first),
                       real_cell(counter->last)));
}

const struct topic point_topics[] = {
    {"logs", "each log message", "time_ns level text", NULL, ROLE_LOG, .visit = list_log,
     .when_absent = NO_LOGS},
    {"instants", "each other instant", "time_ns name category args", NULL, ROLE_INSTANT,
     .visit = list_instant, .when_absent = NO_INSTANTS},
    {"messages", "each MPI or NCCL message, at its receiver",
     "name sender tag bytes sent_ns received_ns duration_ns comm comm_name", NULL, ROLE_MESSAGE,
     .visit = list_message, .when_absent = NO_MESSAGES},
    {"counters", "a summary of each series of each counter",
     "name series category count min max mean sum first last", NULL, ROLE_COUNTER,
     .visit = count_sample, .row_size = sizeof(struct counter_row), .write_row = write_counter,
     .when_absent = NO_COUNTERS},
    {"counter-samples", "each value of those", "time_ns name series category value", NULL,
     ROLE_COUNTER, .visit = list_sample, .when_absent = NO_COUNTERS},
    {0}};
