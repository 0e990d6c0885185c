#include "input/traces/file_name.h"

#include "base/compiler.h"
#include "trace/formats/formats.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

static size_t without(const char *name, size_t length, const char *ending)
{
    size_t size = strlen(ending);

    return length >= size && !strncasecmp(name + length - size, ending, size) ? length - size
                                                                              : length;
}

size_t stem_length(const char *name)
{
    size_t length = without(name, strlen(name), ".gz");

    for (enum trace_format format = FORMAT_NONE; format < FORMAT_COUNT; format++) {
        length = without(name, length, format_ending(format));
        length = without(name, length, formats[format].other_ending ?: "");
    }
    length = without(name, without(name, length, OTF2_ENDING), PROTO_ENDING);
    /* PyTorch's names end in .pt.trace.json. */
    return without(name, without(name, length, ".trace"), ".pt");
}

bool has_trace_ending(const char *name)
{
    size_t length = without(name, strlen(name), ".gz");

    return stem_length(name) < length && without(name, length, ".pt") == length;
}

/* Returns the end of the number, or NULL. */
static const char *read_number(const char *at, int32_t *number)
{
    size_t digits = strspn(at, "0123456789");
    long value = digits ? strtol(at, NULL, 10) : RANK_LIMIT;

    if (value >= RANK_LIMIT)
        return NULL;
    *number = (int32_t)value;
    return at + digits;
}

static bool starts_word(const char *stem, const char *at)
{
    return at == stem || !isalnum((unsigned char)at[-1]);
}

/* The last match holds, because a prefix is free text. Returns where it starts, or NULL. */
static const char *find_number(const char *stem, const char *word, const char *separators,
                               int32_t *number)
{
    const char *found = NULL;

    for (const char *at = stem; (at = strcasestr(at, word)); at++) {
        const char *digits = at + strlen(word);

        digits += *digits && strchr(separators, *digits);
        if (starts_word(stem, at) && read_number(digits, number))
            found = at;
    }
    return found;
}

/* Reads a run such as "TP-1-DP-0" or "dp0_pp0_tp1_dcp0", and returns its end. */
static const char *read_axes(const char *at, const char *between, char after, struct label *label)
{
    for (const char *next = at;; next = at + 1) {
        enum axis axis = 0;
        int32_t unshown;

        while (axis < AXIS_COUNT && strncasecmp(next, axis_name(axis), 2) != 0)
            axis++;
        if (axis == AXIS_COUNT && strncmp(next, "dcp", 3) != 0 && strncmp(next, "pcp", 3) != 0)
            return at;
        next += axis < AXIS_COUNT ? 2 : 3;
        if (strncmp(next, between, strlen(between)) != 0 ||
            (axis < AXIS_COUNT && label->coordinate[axis] != LABEL_UNKNOWN) ||
            !(next = read_number(next + strlen(between),
                                 axis < AXIS_COUNT ? &label->coordinate[axis] : &unshown)))
            return at;
        if (*(at = next) != after)
            return at;
    }
}

/* Takes the last run of axes in the name. Returns its start, or NULL. */
static const char *find_axes(const char *stem, const char *between, char after, struct label *label,
                             const char **end)
{
    const char *found = NULL;

    for (const char *at = stem; *at; at++) {
        struct label each = label_none();
        /* SGLang writes capitals, and vLLM does not. */
        bool may_start = starts_word(stem, at) && !isupper((unsigned char)*at) == !*between;
        const char *past = may_start ? read_axes(at, between, after, &each) : at;

        if (past == at)
            continue;
        found = at;
        *label = each;
        *end = past;
        at = past - 1;
    }
    return found;
}

/* A rank must end the name, since "rank8_lr3" is more likely a setting of an experiment. */
static bool read_rank_folder(const char *folder, int32_t *rank)
{
    const char *word = find_number(folder, "rank", "-_.=", rank);
    const char *digits = word ? word + strcspn(word, "0123456789") : NULL;

    return digits && !digits[strspn(digits, "0123456789")];
}

/* The nearest folder holds. torchtitan gives each capture one. */
static void read_folders(const char *path, struct file_name *name)
{
    char folder[NAME_MAX + 1];
    int32_t rank;

    for (const char *at = path, *end; (end = strchr(at, '/')); at = end + 1) {
        snprintf(folder, sizeof folder, "%.*s", (int)(end - at), at);
        if (!strncmp(folder, "iteration_", strlen("iteration_")))
            memcpy(name->stage, folder, sizeof folder);
        if (read_rank_folder(folder, &rank)) {
            name->folder_rank = rank;
            name->rank_folder_length = (size_t)(end - path);
        }
    }
}

const char *xla_run_in(const char *path)
{
    static const char parent[] = "plugins/profile/";
    const char *run = strstr(path, parent);

    run = run ? run + strlen(parent) : NULL;
    return run && strchr(run, '/') == base_name(path) - 1 ? run : NULL;
}

/* Other endings, such as a host or a time, differ within a capture. */
static bool is_stage(const char *ending)
{
    return !ending[strspn(ending, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")] || !strcmp(ending, "prefill") ||
           !strcmp(ending, "decode");
}

struct file_name file_name_parse(const char *path)
{
    struct file_name name = {.rank = UNKNOWN, .label = label_none()};
    struct label label;
    char stem[NAME_MAX + 1];
    const char *start, *end;

    snprintf(stem, sizeof stem, "%.*s", (int)stem_length(base_name(path)), base_name(path));
    if ((start = find_axes(stem, "-", '-', &name.label, &end))) {
        snprintf(name.profile, sizeof name.profile, "%.*s", (int)(start - stem - (start > stem)),
                 stem);
        if (*end == '-' && is_stage(end + 1))
            snprintf(name.stage, sizeof name.stage, "%s", end + 1);
        return name;
    }
    const char *rank = find_number(stem, "rank", "-_", &name.rank);

    /* Alone, "tp8" is more likely a size than a place. */
    if ((start = find_axes(stem, "", '_', &label, &end)) && rank == end + 1 &&
        memchr(start, '_', (size_t)(end - start)))
        name.label = label;
    read_folders(path, &name);
    return name;
}

bool name_has_profile_id(const char *name, const char *id)
{
    struct file_name parsed = file_name_parse(name);
    size_t length = *parsed.profile ? strlen(parsed.profile) : stem_length(name);

    for (const char *at = name; (at = strstr(at, id)) && at + strlen(id) <= name + length; at++) {
        const char *end = at + strlen(id);

        if ((at == name || at[-1] == '-') && (end == name + length || *end == '-' || *end == '_'))
            return true;
    }
    return false;
}
