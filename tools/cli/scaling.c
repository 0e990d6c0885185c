/* `rankweave scaling`: runs of several sizes, side by side. */
#include "compare/scaling.h"
#include "cli/input_options.h"
#include "cli/question.h"
#include "compare/figures.h"
#include "input/output_guard.h"
#include "input/run_opening.h"
#include "report/html/html_report.h"
#include "terminal/printing.h"

enum {
    OPTION_WEAK = FIRST_OWN_OPTION,
    OPTION_HTML,
    REGIONS_SHOWN = 10
};

struct request {
    struct question question;
    const struct words *words;
    struct named_output page;
    bool is_weak, has_damage;
};

/* The letters are those of question_options. */
static const struct command_option options[] = {
    {"weak", OPTION_WEAK, NULL,
     "the problem grows with the ranks; if not, all runs solve the same"},
    {"from", 'f', "TIME", "judge each run only from this time on, such as 1.5s"},
    {"frame", 'F', "N[-M]", "judge only these frames, steps or iterations of each run"},
    {"limit", 'L', "N", "the number of regions in the text (10)"},
    {"json", 'j', NULL, "all of it, for scripts; times are integer nanoseconds"},
    {"html", OPTION_HTML, "FILE", "also write one self-contained page"},
    {0}};

static const char *take_option(void *context, int option, const char *value)
{
    struct request *request = context;

    if (option == OPTION_WEAK) {
        request->is_weak = true;
        return NULL;
    }
    if (option == OPTION_HTML) {
        name_output(&request->page, value, request->words->items);
        request->question.inputs.traces.options.output_path = value;
        return *value ? NULL : "it is empty";
    }
    return question_take_option(&request->question, option, value)
               ?: request->question.filter.frame_series_length
                  ? "use a number, or a range such as 3-7"
                  : NULL;
}

/* Only one run is in memory at a time. */
static bool summarise(struct request *request, struct run_summary *summary, char **name)
{
    struct inputs inputs = request->question.inputs;
    struct run run = {0};
    bool is_done = open_run(&run, &inputs, name, 1, NULL) &&
                   spares_inputs(&request->page, &inputs) &&
                   summary_make(summary, *name, &run, &request->question.filter);

    if (is_done && !has_value(summary->run, "elapsed_ns")) {
        notice("%s could not be analysed", *name);
        is_done = false;
    }
    if (is_done) {
        inputs_name_missing_ranks(&inputs);
        request->has_damage |= !inputs_are_intact(&inputs);
    }
    inputs_close(&inputs);
    ARRAY_FREE(run.ranks);
    return is_done;
}

static bool show(const struct request *request, struct run_summary *runs, size_t count)
{
    json_t *scaling = scaling_make(runs, count, request->is_weak);

    if (!scaling)
        return out_of_memory();
    bool written =
        !request->page.path || html_report_write(scaling_page, scaling, request->page.path);

    keep_printing_out_of(request->page.path);
    if (request->question.table.format == TABLE_JSON) {
        json_dumpf(scaling, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));
        putchar('\n');
    } else {
        scaling_print(scaling, request->question.table.limit ?: REGIONS_SHOWN);
    }
    json_decref(scaling);
    return written && !request->has_damage;
}

static bool compare(struct request *request, char **names, size_t count)
{
    struct run_summary *runs = calloc(count, sizeof *runs);
    bool is_well = true;

    if (!runs)
        return out_of_memory();
    for (size_t i = 0; is_well && i < count; i++)
        is_well = summarise(request, &runs[i], &names[i]);
    is_well = is_well && show(request, runs, count);
    for (size_t i = 0; i < count; i++)
        summary_free(&runs[i]);
    free(runs);
    return is_well;
}

static int scale_inputs(struct words words)
{
    struct request request = {.words = &words, .page.option = "--html"};
    int status = options_read(&scaling_command, &words, take_option, &request);

    if (status != KEEP_GOING)
        return status;
    if (!words.count)
        return reject_lack(&scaling_command, "an input for each run");
    return may_write(&request.page, words.items, words.count) &&
                   compare(&request, words.items, (size_t)words.count)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

const struct command scaling_command = {
    .name = "scaling",
    .purpose = "put runs of several sizes side by side",
    .usage = "rankweave scaling A B... [OPTIONS]",
    .description = "Gives each run's elapsed time, speed-up and efficiencies, in order of size, "
                   "and then the regions and calls that stop scaling, worst first. Each input is "
                   "one run: a trace, a folder of traces, or a folder of spools.",
    .options = {options, input_options},
    .examples = {{"See why more ranks do not help", "rankweave scaling 4.rwv 16.rwv 64.rwv"},
                 {"Make a page about a problem that grows with the ranks",
                  "rankweave scaling 8.rwv 64.rwv --weak --html scaling.html"}},
    .run = scale_inputs};
