/* `rankweave merge`: the gather's pipeline, run afterwards by threads. */
#include "base/files.h"
#include "base/settings.h"
#include "cli/commands.h"
#include "cli/spool_set.h"
#include "trace/layout.h"
#include "trace/pipeline/pipeline.h"
#include "trace/thread_team.h"

#include <getopt.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    THREAD_LIMIT = 32
};

struct merge {
    struct pipeline_input all; /* with every reader */
    struct summary summary;
    char error[ERROR_SIZE];
    bool written;
};

static void print_help(void)
{
    puts("Usage: rankweave merge SPOOL... [-o FILE] [--layout SPEC]\n\n"
         "Writes the trace from the spools of a job that crashed, ran with --no-gather or could\n"
         "not write its output. SPOOL is a spool file, a run's folder, or a folder of runs, of\n"
         "which the newest is taken. The spools are left as they are.\n\n"
         "  -o, --output FILE   .json.gz or .json (merged-ID.trace.json.gz)\n"
         "  --layout SPEC       labels the ranks, in place of the layout of the run\n\n"
         "Example:\n"
         "  rankweave merge job.json.gz.spool -o job.json.gz");
}

static PRINTF_LIKE(1) void print_line(const char *format, ...)
{
    char line[ERROR_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    puts(line);
}

static size_t first_reader_of(const struct merge *merge, const struct team *team, int32_t member)
{
    return merge->all.reader_count * (size_t)member / (size_t)team->size;
}

static void run_member(struct team *team, void *context)
{
    struct merge *merge = context;
    struct pipeline_input share = merge->all;
    size_t first = first_reader_of(merge, team, team->member);
    struct summary summary = {0};
    char error[ERROR_SIZE];

    share.readers += first;
    share.reader_count = first_reader_of(merge, team, team->member + 1) - first;
    if (team->member == 0)
        merge->written = pipeline_run(team, &share, &merge->summary, merge->error);
    else
        pipeline_run(team, &share, &summary, error);
}

static void run_team(struct merge *merge, int32_t world_size, int32_t *member_of_rank)
{
    cpu_set_t cores;
    int core_count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    struct team team = {.world_size = world_size, .member_of_rank = member_of_rank};

    for (int32_t rank = 0; rank < world_size; rank++)
        member_of_rank[rank] = -1;
    team.size = MIN(MIN(core_count, THREAD_LIMIT), (int32_t)merge->all.reader_count);
    for (; team.size; team.size /= 2) {
        for (int32_t member = 0; member < team.size; member++)
            for (size_t i = first_reader_of(merge, &team, member);
                 i < first_reader_of(merge, &team, member + 1); i++)
                member_of_rank[merge->all.readers[i]->process.rank] = member;
        if (thread_team_run(&team, run_member, merge))
            return;
    }
}

static bool merge_spools(const struct spool_set *set, const char *output, const char *layout)
{
    const struct process *first = &set->spools.items[0].reader->process;
    struct merge merge = {.error = OUT_OF_MEMORY};
    struct reader **readers = calloc(set->spools.count, sizeof(struct reader *));
    int32_t *member_of_rank = calloc((size_t)set->world_size, sizeof *member_of_rank);
    char default_output[PATH_MAX];

    if (!output) {
        path_format(default_output, "merged-%s.trace.json.gz", first->id);
        for (char *at = default_output; *at; at++)
            if (*at == '/')
                *at = '_';
        output = default_output;
    }
    merge.all = (struct pipeline_input){readers,
                                        set->spools.count,
                                        output,
                                        text_ends_with(output, ".gz"),
                                        layout ? layout : first->layout,
                                        set->reference_rank};
    for (size_t i = 0; readers && i < set->spools.count; i++)
        readers[i] = set->spools.items[i].reader;
    if (readers && member_of_rank)
        run_team(&merge, set->world_size, member_of_rank);
    if (merge.written)
        summary_print(&merge.summary, output, print_line);
    else
        notice("%s", merge.error);
    free(readers);
    free(member_of_rank);
    return merge.written;
}

static bool options_are_valid(const char *output, const char *spec)
{
    struct layout layout;
    char error[256];

    if (output && output_name_problem(output)) {
        notice("--output '%s': %s", output, output_name_problem(output));
        return false;
    }
    if (spec && !layout_parse(spec, &layout, error, sizeof error)) {
        notice("layout '%.200s': %s", spec, error);
        return false;
    }
    return true;
}

int command_merge(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"layout", required_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *output = NULL, *layout = NULL;

    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (option == 'h') {
            print_help();
            return EXIT_SUCCESS;
        }
        if (option != 'o' && option != 'l')
            return reject_option(option, argv);
        *(option == 'o' ? &output : &layout) = optarg;
    }
    if (optind == argc) {
        notice("merge needs a spool; see 'rankweave merge --help'");
        return EXIT_MISUSE;
    }
    if (!options_are_valid(output, layout))
        return EXIT_MISUSE;

    path_list paths = {0};
    struct spool_set set = {0};
    bool succeeded = true;
    for (int i = optind; i < argc && succeeded; i++)
        succeeded = find_spools(argv[i], &paths);
    succeeded = succeeded && spool_set_open(&set, &paths) && merge_spools(&set, output, layout) &&
                spool_set_report(&set);
    spool_set_close(&set);
    path_list_free(&paths);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
