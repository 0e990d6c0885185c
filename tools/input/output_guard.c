#include "input/output_guard.h"

#include "base/files.h"
#include "base/output_path.h"
#include "input/traces/authorship.h"

#include <ctype.h>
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

bool may_write(const struct named_output *output, char *const *operands, int count)
{
    for (int i = 0; output->path && i < count; i++)
        if (is_same_file(output->path, operands[i]))
            return refuse_input(output, operands[i]);
    if (!would_replace(output))
        return true;
    enum authorship author = authorship_of(output->path);

    if (is_spool(output->path))
        return refuse_file(output, "which is a spool");
    if (author == FOREIGN_TRACE || (author == OWN_TRACE && !output->is_trace))
        return refuse_file(output, output->is_trace ? "a trace that no merge has written"
                                                    : "which is a trace");
    if (is_numbered_like_next(output) || (author == OTHER_JSON && may_be_first_match(output)))
        return refuse_file(output, "which looks like an input");
    return true;
}

static bool is_of_same_run(const struct process *process, const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->ranks.count; i++) {
        const struct process *input = &inputs->ranks.items[i].reader->process;

        if (input->rank == process->rank && !strcmp(input->id, process->id) &&
            input->system_id == process->system_id)
            return true;
    }
    return false;
}

static struct trace_file *load(struct trace_set *set, const char *path)
{
    struct trace_file *file = trace_set_add(set, path, true);
    struct import_space *space = import_space_new(IMPORT_MEMORY_SIZE);
    atomic_uint_fast64_t bytes_done = 0;

    if (file && space)
        trace_file_load(file, space, &bytes_done);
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

/* The file is ours: either what this command wrote last time, or some job's only trace. */
static bool is_earlier_result(const char *path, const struct inputs *inputs)
{
    struct trace_set set = {0};
    struct trace_file *file = load(&set, path);
    bool is_result = file && (is_of_same_run(&file->readers.items[0]->process, inputs)
                                  ? !holds_more_than(file, inputs)
                                  : trace_file_is_merged(file));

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
