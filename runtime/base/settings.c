#include "base/settings.h"

#include "base/call_filter.h"
#include "base/files.h"
#include "base/notice.h"
#include "base/numbers.h"
#include "base/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define VARIABLE_PREFIX "RANKWEAVE_"

static const char *parse_text(const char *value, void *field, size_t size)
{
    if (!*value)
        return "it is empty";
    if (strlen(value) >= size)
        return "it is too long";
    memcpy(field, value, strlen(value) + 1);
    return NULL;
}

const char *format_ending(enum trace_format format)
{
    static const char *const endings[FORMAT_COUNT] = {[FORMAT_NONE] = "",
                                                      [FORMAT_JSON] = ".json",
                                                      [FORMAT_JSON_GZIP] = ".json.gz",
                                                      [FORMAT_PERFETTO] = ".pftrace",
                                                      [FORMAT_NATIVE] = ".rwv"};

    return endings[format];
}

enum trace_format format_of_name(const char *path, const char **ending)
{
    enum trace_format format = FORMAT_COUNT - 1;

    while (!text_ends_with(path, format_ending(format)))
        format--;
    if (ending)
        *ending = format_ending(format);
    return format;
}

const char *output_name_problem(const char *path)
{
    if (text_ends_with(path, OTF2_ENDING))
        return "a job cannot write OTF2; write NAME.rwv, and then run 'rankweave merge NAME.rwv -o "
               "NAME.otf2'";
    return format_of_name(path, NULL) == FORMAT_NONE
               ? "the name must end in .json.gz, .json, .pftrace or .rwv, which picks the format"
               : NULL;
}

static const char *parse_output(const char *value, void *field, size_t size)
{
    const char *problem = output_name_problem(value);

    return problem ? problem : parse_text(value, field, size);
}

static const char *parse_id(const char *value, void *field, size_t size)
{
    return strchr(value, '/') ? "it becomes part of a file name, so it cannot hold '/'"
                              : parse_text(value, field, size);
}

static const char *parse_clock(const char *value, void *field, size_t size)
{
    (void)size;
    if (strcasecmp(value, "auto") != 0 && strcasecmp(value, "monotonic") != 0)
        return "use auto or monotonic";
    *(bool *)field = strcasecmp(value, "monotonic") == 0;
    return NULL;
}

static const char *parse_gpu_times(const char *value, void *field, size_t size)
{
    static const char *const words[] = {
        [GPU_TIMES_AUTO] = "auto", [GPU_TIMES_ALWAYS] = "always", [GPU_TIMES_NEVER] = "never"};

    (void)size;
    for (enum gpu_timing choice = 0; choice < COUNT_OF(words); choice++) {
        if (strcasecmp(value, words[choice]) == 0) {
            *(enum gpu_timing *)field = choice;
            return NULL;
        }
    }
    return "use auto, always or never";
}

static const char *parse_switch(const char *value, void *field, size_t size)
{
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};

    (void)size;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *(bool *)field = i % 2;
            return NULL;
        }
    }
    return "use 1 or 0";
}

static const char *parse_percent(const char *value, void *field, size_t size)
{
    double percent = 0;
    const char *rest = strcasecmp(value, "off") == 0 ? "" : read_decimal(value, &percent);

    (void)size;
    if (!rest || (*rest && strcmp(rest, "%") != 0) || percent > 50)
        return "use a percentage from 0 to 50, or off";
    *(double *)field = percent;
    return NULL;
}

static const char *parse_rate(const char *value, void *field, size_t size)
{
    double hz = 0;
    const char *rest = strcasecmp(value, "off") == 0 ? "" : read_decimal(value, &hz);

    (void)size;
    if (!rest || *rest || hz > 20000 || hz != (uint32_t)hz)
        return "use a whole number of samples a second from 1 to 20000, or off";
    *(uint32_t *)field = (uint32_t)hz;
    return NULL;
}

static const char *parse_size(const char *value, void *field, size_t size)
{
    static const char units[] = "KMGT";
    double bytes;
    const char *rest = read_decimal(value, &bytes);
    const char *unit = rest && *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;

    (void)size;
    if (!unit || (rest[1] && strcasecmp(rest + 1, "B") != 0 && strcasecmp(rest + 1, "iB") != 0))
        return "use a size with a unit, such as 500M or 2G";
    bytes *= (double)(UINT64_C(1024) << (10 * (unit - units)));
    if (bytes < 1024 || bytes > 0x1p60)
        return "use a size from 1K to 1048576T";
    *(uint64_t *)field = (uint64_t)bytes;
    return NULL;
}

static const char *parse_stacks(const char *value, void *field, size_t size)
{
    static const struct {
        const char *name;
        unsigned kinds;
    } names[] = {{"spans", STACKS_OF_SPANS},
                 {"mpi", STACKS_OF_MPI},
                 {"allocations", STACKS_OF_ALLOCATIONS},
                 {"all", STACKS_OF_SPANS | STACKS_OF_MPI | STACKS_OF_ALLOCATIONS}};
    char item[FILTER_ITEM_SIZE];
    unsigned kinds = 0;
    bool is_known = false;

    (void)size;
    while (call_filter_next_item(&value, item)) {
        size_t i = 0;

        while (i < COUNT_OF(names) && strcasecmp(item, names[i].name) != 0)
            i++;
        if (!(is_known = i < COUNT_OF(names)))
            break;
        kinds |= names[i].kinds;
    }
    if (!is_known)
        return "use spans, mpi, allocations or all, with commas between them";
    *(unsigned *)field = kinds;
    return NULL;
}

#define FIELD(name) offsetof(struct settings, name), sizeof(((struct settings *)0)->name)

const struct setting setting_table[] = {
    {"output", "RANKWEAVE_OUTPUT", "FILE", "the trace to write (merged-ID.trace.json.gz)",
     parse_output, FIELD(output)},
    {"array", "RANKWEAVE_ARRAY", NULL, "write JSON as a bare array of events", parse_switch,
     FIELD(as_array)},
    {"id", "RANKWEAVE_ID", "ID", "names this run (the launcher's job id)", parse_id, FIELD(id)},
    {"layout", "RANKWEAVE_LAYOUT", "SPEC", "labels ranks: tp=2,dp=2 or megatron:tp=2,pp=2,ep=4",
     parse_text, FIELD(layout)},
    {"clock", "RANKWEAVE_CLOCK", "auto|monotonic", "auto prefers the CPU's cycle counter",
     parse_clock, FIELD(monotonic_clock)},
    {"resync", "RANKWEAVE_RESYNC", "PERCENT", "run time to spend on clock sync (0.5), or off",
     parse_percent, FIELD(resync_percent)},
    {"include", "RANKWEAVE_INCLUDE", "LIST", "show only these MPI functions or classes", parse_text,
     FIELD(include)},
    {"exclude", "RANKWEAVE_EXCLUDE", "LIST", "hide these MPI functions or classes", parse_text,
     FIELD(exclude)},
    {"categories", "RANKWEAVE_CATEGORIES", "LIST", "of the program's own events: io,net* or -debug",
     parse_text, FIELD(categories)},
    {"gpu", "RANKWEAVE_GPU", NULL, "trace NCCL operations, with their times on the GPU",
     parse_switch, FIELD(traces_nccl)},
    {"gpu-times", "RANKWEAVE_GPU_TIMES", "auto|always|never", "auto asks NCCL for them where safe",
     parse_gpu_times, FIELD(gpu_times)},
    {"sample", "RANKWEAVE_SAMPLE", "HZ", "sample each thread's stack; implies --scheduling",
     parse_rate, FIELD(sample_hz)},
    {"scheduling", "RANKWEAVE_SCHEDULING", NULL, "record context switches, CPU use and memory",
     parse_switch, FIELD(scheduling)},
    {"counters", "RANKWEAVE_COUNTERS", NULL, "read the CPU's counters with each sample (1000 Hz)",
     parse_switch, FIELD(counters)},
    {"io", "RANKWEAVE_IO", NULL, "record POSIX and stdio calls on files", parse_switch,
     FIELD(traces_io)},
    {"openmp", "RANKWEAVE_OPENMP", NULL, "record OpenMP's parallel regions and barriers",
     parse_switch, FIELD(traces_openmp)},
    {"no-nvtx", "RANKWEAVE_NO_NVTX", NULL, "leave out NVTX ranges and marks", parse_switch,
     FIELD(no_nvtx)},
    {"no-torch", "RANKWEAVE_NO_TORCH", NULL, "leave PyTorch alone", parse_switch, FIELD(no_torch)},
    {"no-call-sites", "RANKWEAVE_NO_CALL_SITES", NULL, "do not note where each call is made",
     parse_switch, FIELD(no_call_sites)},
    {"libraries", "RANKWEAVE_LIBRARIES", "LIST",
     "put their MPI calls at their callers, as for PETSc", parse_text, FIELD(libraries)},
    {"no-command-line", "RANKWEAVE_NO_COMMAND_LINE", NULL,
     "leave the program's command line out of the trace", parse_switch, FIELD(no_command_line)},
    {"stacks", "RANKWEAVE_STACKS", "LIST", "record call stacks of spans, mpi, allocations or all",
     parse_stacks, FIELD(stacks)},
    {"spool", "RANKWEAVE_SPOOL", "DIR", "where ranks keep their events (FILE.spool)", parse_text,
     FIELD(spool)},
    {"spool-limit", "RANKWEAVE_SPOOL_LIMIT", "SIZE", "disk space per rank, with its children (8G)",
     parse_size, FIELD(spool_limit_bytes)},
    {"spool-share", "RANKWEAVE_SPOOL_SHARE", "PERCENT",
     "of a disk's free space, for all spools together (10), or off", parse_percent,
     FIELD(spool_share_percent)},
    {"keep-last", "RANKWEAVE_KEEP_LAST", "SIZE", "keep only this much of each rank's newest events",
     parse_size, FIELD(keep_last_bytes)},
    {"gather-limit", "RANKWEAVE_GATHER_LIMIT", "SIZE",
     "gather only this much, of the end of the run (4G)", parse_size, FIELD(gather_limit_bytes)},
    {"no-verdict", "RANKWEAVE_NO_VERDICT", NULL, "do not end the job with a verdict", parse_switch,
     FIELD(no_verdict)},
    {"keep-spool", "RANKWEAVE_KEEP_SPOOL", NULL, "keep the spools after the trace is written",
     parse_switch, FIELD(keep_spool)},
    {"no-gather", "RANKWEAVE_NO_GATHER", NULL, "send no message; merge the spools afterwards",
     parse_switch, FIELD(no_gather)},
    {"all-traced", "RANKWEAVE_ALL_TRACED", NULL,
     "gather even if the launcher cannot show that all ranks are traced", parse_switch,
     FIELD(all_traced)},
};

const size_t setting_count = COUNT_OF(setting_table);

const char *setting_apply(const struct setting *setting, const char *value,
                          struct settings *settings)
{
    return setting->parse(value, (char *)settings + setting->field_offset, setting->field_size);
}

void settings_set_defaults(struct settings *settings)
{
    memset(settings, 0, sizeof *settings);
    settings->resync_percent = 0.5;
    settings->spool_share_percent = 10;
    settings->spool_limit_bytes = DEFAULT_SPOOL_LIMIT;
    settings->gather_limit_bytes = UINT64_C(4) << 30;
}

void settings_name_misspelt_variables(void)
{
    static bool has_looked;
    const size_t prefix = strlen(VARIABLE_PREFIX);

    if (__atomic_exchange_n(&has_looked, true, __ATOMIC_RELAXED))
        return;
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, VARIABLE_PREFIX, prefix) != 0)
            continue;
        const char *name = *entry + prefix;
        struct suggestion suggestion = {.typed = name, .length = strcspn(name, "=")};

        for (size_t i = 0; i < setting_count; i++)
            suggestion_consider(&suggestion, setting_table[i].variable + prefix);
        if (suggestion.best &&
            (suggestion.distance || strncmp(name, suggestion.best, suggestion.length) != 0))
            notice("ignoring " VARIABLE_PREFIX "%.*s; did you mean " VARIABLE_PREFIX "%s?",
                   (int)suggestion.length, name, suggestion.best);
    }
}

void settings_from_environment(struct settings *settings, bool complain)
{
    /* `run` has looked already. */
    if (complain && !getenv(RUN_STARTED_VARIABLE))
        settings_name_misspelt_variables();
    settings_set_defaults(settings);
    for (size_t i = 0; i < setting_count; i++) {
        const char *value = getenv(setting_table[i].variable);
        const char *problem =
            value && *value ? setting_apply(&setting_table[i], value, settings) : NULL;
        if (problem && complain)
            notice("ignoring %s=%.200s: %s", setting_table[i].variable, value, problem);
    }
}

static bool path_within(const char *folder, const char *name, char path[PATH_MAX])
{
    return name[0] == '/' ? path_format(path, "%s", name)
                          : path_format(path, "%s/%s", folder, name);
}

bool settings_output_path(const struct settings *settings, const char *folder, const char *run,
                          char path[PATH_MAX])
{
    if (*settings->output)
        return path_within(folder, settings->output, path);
    return path_format(path, "%s/merged-%s.trace.json.gz", folder,
                       *settings->id ? settings->id : run);
}

bool settings_spool_folder(const struct settings *settings, const char *folder, const char *run,
                           char path[PATH_MAX])
{
    char base[PATH_MAX];

    if (*settings->spool)
        return path_within(folder, settings->spool, base) && path_format(path, "%s/%s", base, run);
    return settings_output_path(settings, folder, run, base) &&
           path_format(path, "%s.spool/%s", base, run);
}
