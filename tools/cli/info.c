/* `rankweave info` prints a run's description: the one in a JSON trace, or the one that the
 * pipeline makes of spools or a native trace. */
#include "cli/commands.h"
#include "cli/offline.h"
#include "trace/wording.h"
#include "trace/write/json_values.h"
#include "trace/write/writer.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

enum {
    READ_SIZE = 1 << 18
};

static void print_help(void)
{
    puts("Usage: rankweave info INPUT... [--json]\n\n"
         "Lists a run's ranks, labels, counts, losses and clock error. INPUT is a trace that\n"
         "rankweave wrote, in any format, or spools as for 'rankweave merge'.\n\n"
         "  --json   for scripts; times are integer nanoseconds\n\n"
         "Example:\n"
         "  rankweave info merged-1234.trace.json.gz");
}

static size_t read_more(void *buffer, size_t size, void *file)
{
    int length = gzread(file, buffer, (unsigned)size);

    return (size_t)MAX(length, 0);
}

/* The text that opens the description starts a line, so it cannot lie within a name. */
static bool skip_to_description(gzFile file)
{
    const char *mark = strrchr(json_writer.before_description, '\n') + 1;
    size_t length = strlen(mark);
    static char line[READ_SIZE];

    for (bool starts_line = true;
         gzgets(file, line, (int)(starts_line ? length + 1 : sizeof line));) {
        if (starts_line && strcmp(line, mark) == 0)
            return true;
        starts_line = strchr(line, '\n');
    }
    return false;
}

static json_t *description_in_json(const char *path)
{
    gzFile file = gzopen(path, "rb");
    json_t *description = NULL;
    int code = Z_OK;

    if (file)
        gzbuffer(file, READ_SIZE);
    if (file && skip_to_description(file))
        description = json_load_callback(read_more, file, JSON_DISABLE_EOF_CHECK, NULL);
    /* Reading to the end checks the CRC. */
    while (file && gzgetc(file) >= 0)
        continue;
    if (file)
        gzerror(file, &code);
    gzclose(file);
    if (code == Z_OK && json_is_object(description))
        return description;
    notice("cannot read %s: %s", path,
           code == Z_OK ? "it has no rankweave description at its end; it is cut short, was "
                          "rewritten, or is another tool's"
                        : "its gzip data is cut short or damaged");
    json_decref(description);
    return NULL;
}

static json_t *description_by_pipeline(const struct inputs *inputs)
{
    struct pipeline_input request = {.output_fd = memfd_create("description", MFD_CLOEXEC)};
    struct summary summary;
    json_t *description = NULL;
    FILE *file = fdopen(request.output_fd, "r");

    if (!file) {
        notice("cannot make a scratch file: %s", strerror(errno));
        return NULL;
    }
    if (run_offline(inputs, request, &summary) && !(description = json_loadf(file, 0, NULL)))
        notice(OUT_OF_MEMORY);
    fclose(file);
    return description;
}

static uint64_t number_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text && *text ? text : "-";
}

static struct text error_at(const json_t *object, const char *key)
{
    return json_is_integer(json_object_get(object, key)) ? duration(number_at(object, key))
                                                         : (struct text){"unknown"};
}

static int widest(const json_t *ranks, const char *key)
{
    size_t width = strlen(key);

    for (size_t i = 0; i < json_array_size(ranks); i++)
        width = MAX(width, strlen(text_at(json_array_get(ranks, i), key)));
    return (int)MIN(width, 80);
}

static void print_ranks(const json_t *ranks)
{
    int label_width = widest(ranks, "label"), host_width = widest(ranks, "host");

    print_line("%5s  %-*s  %-*s  %12s  %10s  %10s  %11s", "rank", label_width, "label", host_width,
               "host", "events", "dropped", "MPI time", "clock error");
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        print_line("%5llu  %-*s  %-*s  %12llu  %10llu  %10s  %11s%s",
                   (unsigned long long)number_at(rank, "rank"), label_width, text_at(rank, "label"),
                   host_width, text_at(rank, "host"), (unsigned long long)number_at(rank, "events"),
                   (unsigned long long)number_at(rank, "dropped"),
                   duration(number_at(rank, "mpi_ns")).text,
                   error_at(json_object_get(rank, "clock"), "error_ns").text,
                   json_is_true(json_object_get(rank, "finished")) ? "" : "  unfinished");
    }
}

static void print_text(const json_t *run)
{
    const json_t *ranks = json_object_get(run, "ranks");
    time_t start = (time_t)(number_at(run, "unix_time_ns") / 1000000000);
    char date[64] = "";
    struct tm utc;

    if (gmtime_r(&start, &utc))
        strftime(date, sizeof date, "%F %T UTC", &utc);
    print_line("run          %s, %s, started %s", text_at(run, "id"),
               text_at(json_array_get(ranks, 0), "program"), date);
    print_line("ranks        %zu of %llu; layout %s", json_array_size(ranks),
               (unsigned long long)number_at(run, "world_size"), text_at(run, "layout"));
    print_line("holds        %s, %s", counted(number_at(run, "events"), "event").text,
               counted(number_at(run, "messages"), "message").text);
    print_line("lost         %s, %s, %s", counted(number_at(run, "dropped"), "dropped event").text,
               counted(number_at(run, "unmatched_messages"), "unmatched message").text,
               counted(number_at(run, "damaged_blocks"), "damaged block").text);
    print_line("clock error  %s; %s moved by at most %s", error_at(run, "clock_error_ns").text,
               counted(number_at(run, "moved_events"), "event").text,
               duration(number_at(run, "largest_move_ns")).text);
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

int command_info(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    struct inputs inputs = {0};
    json_t *run = NULL;
    bool as_json = false, intact = true;

    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;
         as_json = true) {
        if (option == 'h') {
            print_help();
            return EXIT_SUCCESS;
        }
        if (option != 'j')
            return reject_option(option, argv);
    }
    if (optind == argc) {
        notice("info needs an input; see 'rankweave info --help'");
        return EXIT_MISUSE;
    }
    if (optind + 1 == argc && is_json_file(argv[optind])) {
        run = description_in_json(argv[optind]);
    } else if (inputs_open(&inputs, argv + optind, argc - optind)) {
        run = description_by_pipeline(&inputs);
        inputs_name_missing_ranks(&inputs);
        intact = inputs_are_intact(&inputs);
    }
    inputs_close(&inputs);
    if (!run)
        return EXIT_FAILURE;
    if (as_json)
        print_json(run);
    else
        print_text(run);
    json_decref(run);
    return intact ? EXIT_SUCCESS : EXIT_FAILURE;
}
