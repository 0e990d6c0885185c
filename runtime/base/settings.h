/* The one table of settings. Each is an option of `rankweave run` and an environment variable. */
#ifndef RANKWEAVE_BASE_SETTINGS_H
#define RANKWEAVE_BASE_SETTINGS_H

#include "base/compiler.h"
#include "base/launcher.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SETTING_TEXT_SIZE = 1024
};

/* `rankweave run` sets these to its pid and start time, and to its working folder. */
#define RUN_STARTED_VARIABLE "RANKWEAVE_PRIVATE_STARTED"
#define RUN_FOLDER_VARIABLE "RANKWEAVE_PRIVATE_FOLDER"

#define DEFAULT_SPOOL_LIMIT (UINT64_C(8) << 30)

enum stack_kinds {
    STACKS_OF_SPANS = 1,
    STACKS_OF_MPI = 2,
    STACKS_OF_ALLOCATIONS = 4
};

enum gpu_timing {
    GPU_TIMES_AUTO,
    GPU_TIMES_ALWAYS,
    GPU_TIMES_NEVER
};

/* Texts are empty when not set. */
struct settings {
    char output[PATH_MAX];
    char spool[PATH_MAX];
    char id[RUN_NAME_SIZE];
    char layout[SETTING_TEXT_SIZE];
    char include[SETTING_TEXT_SIZE];
    char exclude[SETTING_TEXT_SIZE];
    char categories[SETTING_TEXT_SIZE];
    char libraries[SETTING_TEXT_SIZE];
    double resync_percent;
    double spool_share_percent; /* 0 for no such bound */
    uint64_t spool_limit_bytes;
    uint64_t keep_last_bytes; /* 0 keeps everything */
    uint64_t gather_limit_bytes;
    unsigned stacks;
    bool no_call_sites;
    bool no_command_line;
    bool monotonic_clock;
    bool no_gather;
    bool no_nvtx;
    bool no_torch;
    bool no_verdict;
    bool all_traced;
    bool keep_spool;
    bool as_array;
    bool traces_nccl;
    bool traces_io;
    bool traces_openmp;
    enum gpu_timing gpu_times;
    bool scheduling;
    bool counters;
    uint32_t sample_hz;
};

static inline bool settings_need_sampler(const struct settings *settings)
{
    return settings->sample_hz || settings->scheduling || settings->counters;
}

struct setting {
    const char *option;
    const char *variable;
    const char *value_name; /* NULL for a switch */
    const char *help;
    /* Returns NULL, or what is wrong with the value. */
    const char *(*parse)(const char *value, void *field, size_t field_size);
    size_t field_offset;
    size_t field_size;
};

extern const struct setting setting_table[];
extern const size_t setting_count;

/* Returns NULL, or what is wrong with the value; then the setting is unchanged. */
MUST_CHECK const char *setting_apply(const struct setting *setting, const char *value,
                                     struct settings *settings);

void settings_set_defaults(struct settings *settings);

/* Reads the variables. A bad one keeps its default and, if `complain` is set, gets a warning. */
void settings_from_environment(struct settings *settings, bool complain);

/* Warns, once in a process, of each variable whose name is close to that of a setting. Others may
 * be a site's own, as RANKWEAVE_ROOT is. */
void settings_name_misspelt_variables(void);

/* Where a run's trace and spools go, as absolute paths if `folder` is one. */
MUST_CHECK bool settings_output_path(const struct settings *settings, const char *folder,
                                     const char *run, char path[PATH_MAX]);
MUST_CHECK bool settings_spool_folder(const struct settings *settings, const char *folder,
                                      const char *run, char path[PATH_MAX]);

/* Each has a row in trace/formats/formats.c. */
enum trace_format {
    FORMAT_NONE,
    FORMAT_JSON,
    FORMAT_JSON_GZIP,
    FORMAT_PERFETTO,
    FORMAT_NATIVE,
    FORMAT_COUNT
};

/* An archive is no such format, since only the commands read and write one. */
#define OTF2_ENDING ".otf2"

/* Such as ".json.gz"; "" for FORMAT_NONE. */
const char *format_ending(enum trace_format format);

/* The format that a file name asks for. `ending`, unless NULL, is set to its extension. */
enum trace_format format_of_name(const char *path, const char **ending);

/* Returns NULL, or why a trace cannot have this name. */
const char *output_name_problem(const char *path);

#endif
