#include "input/output_guard.h"

#include "base/files.h"
#include "base/output_path.h"
#include "input/traces/authorship.h"
#include "input/traces/statements.h"
#include "trace/formats/otf2/files/archive_output.h"

#include <ctype.h>
#include <jansson.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

void name_output(struct named_output *output, const char *path, char *const *words)
{
    char *const *word = words;

    while (*word && *word != path)
        word++;
    output->path = path;
    output->next = *word ? word[1] : NULL;
}

static bool would_replace(const struct named_output *output)
{
    return output->path && access(output->path, F_OK) == 0 && !output_path_is_stream(output->path);
}

static bool refuse_input(const struct named_output *output, const char *input)
{
    notice("the output would replace the input %s; name another with %s", input, output->option);
    return false;
}

static bool refuse_file(const struct named_output *output, const char *what)
{
    notice("the output would replace %s, %s; put a new name after %s, or remove that file first",
           output->path, what, output->option);
    return false;
}

/* As the shell sorts the matches of a pattern, whether or not it heeds the locale. */
static bool sorts_before(const char *a, const char *b)
{
    locale_t locale = newlocale(LC_COLLATE_MASK, "", (locale_t)0);
    bool is_before = strcmp(a, b) < 0 || (locale && strcoll_l(a, b, locale) < 0);

    if (locale)
        freelocale(locale);
    return is_before;
}

static bool may_be_first_match(const struct named_output *output)
{
    struct stat status;

    return output->next && stat(output->next, &status) == 0 && S_ISREG(status.st_mode) &&
           !strcmp(strrchr(output->path, '.') ?: "", strrchr(output->next, '.') ?: "") &&
           sorts_before(output->path, output->next);
}

static bool differ_only_in_numbers(const char *a, const char *b)
{
    static const char digits[] = "0123456789";

    while (*a && *b) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, digits);
            b += strspn(b, digits);
        } else if (*a++ != *b++) {
            return false;
        }
    }
    return *a == *b;
}

/* Such a file is kept whatever it holds, since a rank that crashed may have left anything. */
static bool is_numbered_like_next(const struct named_output *output)
{
    return output->next && access(output->next, F_OK) == 0 &&
           differ_only_in_numbers(output->path, output->next);
}

static bool is_empty(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && !status.st_size;
}

bool may_write(const struct named_output *output, char *const *operands, int count)
{
    char error[ERROR_SIZE];

    for (int i = 0; output->path && i < count; i++)
        if (is_same_file(output->path, operands[i]))
            return refuse_input(output, operands[i]);
    if (output->path && output->is_trace && text_ends_with(output->path, OTF2_ENDING) &&
        !archive_may_be_written(output->path, error)) {
        notice("%s", error);
        return false;
    }
    if (!would_replace(output))
        return true;
    if (belongs_to_archive(output->path))
        return refuse_file(output, "which is part of an OTF2 archive");
    enum authorship author = authorship_of(output->path);

    if (is_spool(output->path))
        return refuse_file(output, "which is a spool");
    if (author == FOREIGN_TRACE || (author == OWN_TRACE && !output->is_trace))
        return refuse_file(output, output->is_trace ? "a trace that no merge has written"
                                                    : "which is a trace");
    if (is_numbered_like_next(output) ||
        (author != OWN_TRACE && may_be_first_match(output) && !is_empty(output->path)))
        return refuse_file(output, "which looks like an input");
    return true;
}

/* A JSON array of file names. It is empty unless a merge has made the process of trace files. */
static struct detail sources_of(const struct process *process)
{
    struct detail sources;

    return details_find(details_in(&process->facts), SOURCE_FILES_FACT, &sources) &&
                   sources.type == DETAIL_JSON
               ? sources
               : (struct detail){.text = ""};
}

/* Merges of different files may agree in all else. */
static bool have_same_sources(const struct process *a, const struct process *b)
{
    struct detail of_a = sources_of(a), of_b = sources_of(b);

    return of_a.length == of_b.length && !memcmp(of_a.text, of_b.text, of_a.length);
}

static bool is_of_same_run(const struct process *process, const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->ranks.count; i++) {
        const struct process *input = &inputs->ranks.items[i].reader->process;

        if (input->rank == process->rank && !strcmp(input->id, process->id) &&
            input->system_id == process->system_id &&
            (!sources_of(process).length || have_same_sources(process, input)))
            return true;
    }
    return false;
}

static bool is_all_of_same_run(const struct trace_file *file, const struct inputs *inputs)
{
    for (size_t i = 0; i < file->readers.count; i++)
        if (!is_of_same_run(&file->readers.items[i]->process, inputs))
            return false;
    return true;
}

static bool is_name_of_input(const char *name, const struct inputs *inputs)
{
    FOR_EACH_FILE (&inputs->traces, input)
        if (name && !strcmp(name, base_name(input->path)))
            return true;
    return false;
}

static bool is_merged_from(const struct trace_file *file, const struct inputs *inputs)
{
    bool is_covered = true;

    for (size_t i = 0; is_covered && i < file->readers.count; i++) {
        struct detail sources = sources_of(&file->readers.items[i]->process);
        json_t *names = json_loadb(sources.text, sources.length, 0, NULL);

        is_covered = json_array_size(names) > 0;
        for (size_t at = 0; is_covered && at < json_array_size(names); at++)
            is_covered = is_name_of_input(json_string_value(json_array_get(names, at)), inputs);
        json_decref(names);
    }
    return is_covered;
}

static struct trace_file *load(struct trace_set *set, const char *path)
{
    struct trace_file *file = trace_set_add(set, path, true);
    struct import_space *space = import_space_new(IMPORT_MEMORY_SIZE);
    atomic_uint_fast64_t bytes_done = 0;

    if (file && space)
        trace_file_load(file, space, 0, &bytes_done);
    import_space_release(space);
    return file && file->readers.count ? file : NULL;
}

static uint64_t count_events(const struct trace_file *file)
{
    struct event events[64];
    uint64_t total = 0;

    for (size_t i = 0; file && i < file->readers.count; i++) {
        struct reader *reader = file->readers.items[i];

        for (size_t count; (count = reader->read(reader, events, COUNT_OF(events)));)
            total += count;
    }
    return total;
}

/* The file and the inputs are of one run, so either may be a piece of the other. */
static bool holds_more_than(const struct trace_file *file, const struct inputs *inputs)
{
    uint64_t total = 0;

    FOR_EACH_FILE (&inputs->traces, input) {
        struct trace_set set = {0};

        total += count_events(load(&set, input->path));
        trace_set_close(&set);
    }
    return inputs->traces.files.count && count_events(file) > total;
}

/* The file is ours: either what this command wrote last time, or the only copy of other events. */
static bool is_earlier_result(const char *path, const struct inputs *inputs)
{
    struct trace_set set = {0};
    struct trace_file *file = load(&set, path);
    bool is_result = file && (is_merged_from(file, inputs) ||
                              (is_all_of_same_run(file, inputs) && !holds_more_than(file, inputs)));

    trace_set_close(&set);
    return is_result;
}

bool spares_inputs(const struct named_output *output, const struct inputs *inputs)
{
    if (inputs->traces.holds_output)
        return refuse_input(output, output->path);
    if (would_replace(output) && may_be_first_match(output) &&
        authorship_of(output->path) == OWN_TRACE && !is_earlier_result(output->path, inputs))
        return refuse_file(output, "which looks like an input");
    return true;
}
