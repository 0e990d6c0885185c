/* `rankweave status` only reads spools, dumps and memory, so it never stops or signals the job. */
#include "cli/options.h"
#include "status/examination.h"
#include "status/flight_status.h"
#include "status/status_json.h"
#include "status/status_text.h"
#include "terminal/progress.h"

#include <stdio.h>
#include <unistd.h>

struct request {
    char **names;
    int count;
    bool as_json, watches;
};

static const struct command_option options[] = {
    {"watch", 'w', NULL, "again every second, until the job ends"},
    {"json", 'j', NULL, "for scripts; with --watch, one object per line"},
    {0}};

static bool show_status(const struct inputs *inputs, const struct request *request,
                        bool *is_running)
{
    struct examination found;
    bool shown = examine_job(inputs, &found) && examine_python(inputs, &found);

    if (shown && request->watches && !request->as_json)
        fputs(terminal_takes_escapes(STDOUT_FILENO) ? "\033[H\033[2J" : "\n", stdout);
    shown = shown && (request->as_json ? status_print_json(&found) : status_print_text(&found));
    if (!shown)
        notice(OUT_OF_MEMORY);
    *is_running = found.job.is_running;
    examination_free(&found);
    return shown && fflush(stdout) == 0;
}

static int watch(const struct request *request)
{
    for (bool is_first = true;; is_first = false) {
        struct inputs inputs = {
            .leaves_out_children = true, .start = START_NEAR_END, .is_quiet = !is_first};
        bool is_running = false;

        if (!is_first && access(request->names[0], F_OK) != 0) {
            notice("the spools are gone, as they are once a job has written its trace");
            return EXIT_SUCCESS;
        }
        bool shown = inputs_open(&inputs, request->names, request->count) &&
                     show_status(&inputs, request, &is_running) && inputs_are_intact(&inputs);
        inputs_close(&inputs);
        if (!request->watches || !is_running)
            return shown ? EXIT_SUCCESS : EXIT_FAILURE;
        sleep(1);
    }
}

static int examine(const struct request *request)
{
    flight_file_list dumps = {0};
    int status = EXIT_FAILURE;

    if (flight_files_find(&dumps, request->names, request->count))
        status = !dumps.count                                    ? watch(request)
                 : flight_status_print(&dumps, request->as_json) ? EXIT_SUCCESS
                                                                 : EXIT_FAILURE;
    flight_files_free(&dumps);
    return status;
}

static const char *take_option(void *context, int option, const char *value)
{
    struct request *request = context;

    (void)value;
    *(option == 'j' ? &request->as_json : &request->watches) = true;
    return NULL;
}

static int tell_status(struct words words)
{
    struct request request = {0};
    int status = options_read(&status_command, &words, take_option, &request);

    if (status != KEEP_GOING)
        return status;
    request.names = words.items;
    request.count = words.count;
    return words.count ? examine(&request) : reject_lack(&status_command, "a spool");
}

const struct command status_command = {
    .name = "status",
    .purpose = "say where each rank of a running or dead job is, and why",
    .usage = "rankweave status SPOOL... [OPTIONS]",
    .description = "Says where each rank of a running or dead job is, for how long, and on whom it "
                   "waits, and ends in a diagnosis. SPOOL is as for 'rankweave merge', or else the "
                   "JSON dumps of PyTorch's flight recorder, or their folder.",
    .options = {options},
    .examples = {{"Find the rank that a hung job is stuck on",
                  "rankweave status merged-1234.trace.json.gz.spool"},
                 {"Follow a running job", "rankweave status job.rwv.spool --watch"},
                 {"Find the rank that PyTorch's flight recorder misses in a collective",
                  "rankweave status dumps/"}},
    .run = tell_status};
