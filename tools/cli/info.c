/* `rankweave info` prints a run's description. */
#include "base/wording.h"
#include "cli/input_options.h"
#include "cli/options.h"
#include "input/description.h"
#include "terminal/printing.h"
#include "trace/json_text/json_losses.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

struct request {
    struct inputs inputs;
    bool as_json;
};

static const struct command_option options[] = {
    {"json", 'j', NULL, "for scripts; times are integer nanoseconds"}, {0}};

static uint64_t count_at(const json_t *object, const char *key)
{
    return (uint64_t)integer_at(object, key);
}

static const char *shown_at(const json_t *object, const char *key)
{
    return *text_at(object, key) ? text_at(object, key) : "-";
}

static struct text error_at(const json_t *object, const char *key)
{
    return json_is_integer(json_object_get(object, key)) ? duration(count_at(object, key))
                                                         : (struct text){"unknown"};
}

static int widest(const json_t *ranks, const char *key)
{
    size_t width = strlen(key);

    for (size_t i = 0; i < json_array_size(ranks); i++)
        width = MAX(width, strlen(shown_at(json_array_get(ranks, i), key)));
    return (int)MIN(width, 80);
}

static void print_ranks(const json_t *ranks)
{
    int label_width = widest(ranks, "label"), host_width = widest(ranks, "host");

    print_line("%5s  %-*s  %-*s  %12s  %10s  %10s  %11s", "rank", label_width, "label", host_width,
               "host", "events", "dropped", "in calls", "clock error");
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        print_line("%5llu  %-*s  %-*s  %12llu  %10llu  %10s  %11s%s",
                   (unsigned long long)count_at(rank, "rank"), label_width, shown_at(rank, "label"),
                   host_width, shown_at(rank, "host"), (unsigned long long)count_at(rank, "events"),
                   (unsigned long long)count_at(rank, "dropped"),
                   duration(count_at(rank, "mpi_ns")).text,
                   error_at(json_object_get(rank, "clock"), "error_ns").text,
                   json_is_true(json_object_get(rank, "finished")) ? "" : "  unfinished");
    }
}

static void print_losses(const json_t *run)
{
    const json_t *listed = json_object_get(run, "missing_ranks");
    struct losses losses = losses_in_json(json_object_get(run, "losses"));
    rank_list missing = {0};

    print_line("lost         %s, %s, %s", counted(count_at(run, "dropped"), "dropped event").text,
               counted(count_at(run, "unmatched_messages"), "unmatched message").text,
               counted(count_at(run, "damaged_blocks"), "damaged block").text);
    losses.counts[LOSS_DROPPED_EVENTS] = losses.counts[LOSS_DAMAGED_BLOCKS] = 0;
    if (!count_at(run, "unordered_messages"))
        losses.counts[LOSS_MESSAGES_WITHOUT_ARROWS] = 0;
    losses_print(&losses, "             ", print_line);
    for (size_t i = 0; i < json_array_size(listed); i++)
        if (!ARRAY_PUSH(missing,
                        (int32_t)(json_integer_value(json_array_get(listed, i)) % RANK_LIMIT)))
            break;
    if (missing.count)
        print_line("missing      %s", ranks_named(missing.items, missing.count).text);
    ARRAY_FREE(missing);
}

static void print_text(const json_t *run)
{
    const json_t *ranks = json_object_get(run, "ranks");
    time_t start = (time_t)(count_at(run, "unix_time_ns") / 1000000000);
    char date[64] = "at an unknown time";
    struct tm utc;

    if (start && gmtime_r(&start, &utc))
        strftime(date, sizeof date, "%F %T UTC", &utc);
    print_line("run          %s, %s, started %s", shown_at(run, "id"),
               shown_at(json_array_get(ranks, 0), "program"), date);
    print_line("ranks        %zu of %llu; layout %s", json_array_size(ranks),
               (unsigned long long)count_at(run, "world_size"), shown_at(run, "layout"));
    print_line("holds        %s, %s", counted(count_at(run, "events"), "event").text,
               counted(count_at(run, "messages"), "message").text);
    print_losses(run);
    print_line("clock error  %s; %s moved by at most %s", error_at(run, "clock_error_ns").text,
               counted(count_at(run, "moved_events"), "event").text,
               duration(count_at(run, "largest_move_ns")).text);
    putchar('\n');
    print_ranks(ranks);
}

static void print_json(json_t *run)
{
    json_t *ranks = json_object_get(run, "ranks");

    json_object_set(run, "rank_details", ranks);
    json_object_set_new(run, "ranks", json_integer((json_int_t)json_array_size(ranks)));
    json_dumpf(run, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    putchar('\n');
}

static const char *take_option(void *context, int option, const char *value)
{
    struct request *request = context;

    request->as_json |= option == 'j';
    return option == 'j' ? NULL
                         : inputs_take_option(&request->inputs, (enum input_option)option, value);
}

static int describe_inputs(struct words words)
{
    struct request request = {0};
    int status = options_read(&info_command, &words, take_option, &request);
    bool intact;

    if (status != KEEP_GOING)
        return status;
    if (!words.count)
        return reject_lack(&info_command, "an input");
    json_t *run = description_of(&request.inputs, words.items, words.count, &intact);

    if (!run)
        return EXIT_FAILURE;
    if (request.as_json)
        print_json(run);
    else
        print_text(run);
    json_decref(run);
    return intact ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command info_command = {
    .name = "info",
    .purpose = "list a run's ranks, labels, counts, losses and clock error",
    .usage = "rankweave info INPUT... [OPTIONS]",
    .description =
        "Lists a run's ranks, labels, counts, losses and clock error. INPUT is as for "
        "'rankweave merge': traces in JSON, .pftrace, .rwv or OTF2, folders of them, or spools.",
    .options = {options, input_options},
    .examples = {{"See whether a trace is whole", "rankweave info merged-1234.trace.json.gz"},
                 {"The same of a running job, for a script",
                  "rankweave info job.rwv.spool --json"}},
    .run = describe_inputs};
