#include "trace/import/catalog.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "trace/model/meaning_words.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Names of kernels run to thousands of bytes, too many to hash one by one. */
uint64_t hash_words(uint64_t hash, const char *text)
{
    size_t length = text ? strlen(text) : 0, at = 0;
    uint64_t word;

    for (; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        hash = hash_add(hash, word);
    }
    for (word = 0; at < length; at++)
        word = word << 8 | (unsigned char)text[at];
    return hash_add(hash, word << 8 | (length & 0xff));
}

static uint64_t hash_id(uint64_t hash, const struct import_id *id)
{
    return id->text ? hash_words(~hash, id->text) : hash_add(hash, (uint64_t)id->number);
}

static uint32_t remember(struct map *numbers, uint64_t key, size_t number)
{
    uint64_t *slot = map_insert(numbers, key);

    return slot ? (uint32_t)(*slot = number) : NO_NUMBER;
}

static uint64_t key_of_pid(const struct import_id *pid)
{
    return hash_id(hash_add(0, 0), pid);
}

uint32_t catalog_find_pid(const struct catalog *catalog, const struct import_id *pid)
{
    const uint64_t *known = map_find(&catalog->pid_numbers, key_of_pid(pid));

    return known ? (uint32_t)*known : NO_NUMBER;
}

static uint32_t catalog_pid(struct catalog *catalog, const struct import_id *id)
{
    uint32_t known = catalog_find_pid(catalog, id);
    struct given_pid pid = {
        .number = id->text ? 0 : id->number, .sort_index = UNKNOWN, .subprocess = NO_NUMBER};

    if (known != NO_NUMBER)
        return known;
    if (!ARRAY_RESERVE(catalog->pids, catalog->pids.count + 1) ||
        (id->text && !(pid.text = strdup(*id->text ? id->text : EMPTY_PID_TEXT))))
        return NO_NUMBER;
    catalog->pids.items[catalog->pids.count] = pid;
    return remember(&catalog->pid_numbers, key_of_pid(id), catalog->pids.count++);
}

static struct thread thread_of(const struct import_id *tid)
{
    struct thread thread = {.kind = tid ? TRACK_THREAD : TRACK_ASYNC};

    if (!tid || tid->text)
        utf8_copy(thread.name, sizeof thread.name, tid ? tid->text : "async");
    else if (tid->number < 0 || tid->number > INT32_MAX)
        snprintf(thread.name, sizeof thread.name, "%" PRId64, tid->number);
    else
        thread.system_id = (int32_t)tid->number;
    return thread;
}

uint32_t catalog_track(struct catalog *catalog, const struct import_id *pid,
                       const struct import_id *tid)
{
    uint64_t key = tid ? hash_id(key_of_pid(pid), tid) : key_of_pid(pid);
    const uint64_t *known = map_find(&catalog->track_numbers, key);

    if (LIKELY(known))
        return (uint32_t)*known;
    struct given_track track = {.pid = catalog_pid(catalog, pid),
                                .tid = tid && !tid->text ? tid->number : INT64_MAX,
                                .thread = thread_of(tid),
                                .number = NO_NUMBER};
    if (track.pid == NO_NUMBER || !ARRAY_PUSH(catalog->tracks, track))
        return NO_NUMBER;
    return remember(&catalog->track_numbers, key, catalog->tracks.count - 1);
}

static uint64_t scope_of(const char *category, const struct meaning *stated)
{
    return hash_words(stated ? 1 + meaning_packed(*stated) : 0, category);
}

uint32_t catalog_find_site(const struct catalog *catalog, const char *name, const char *category)
{
    const struct string_entry *known =
        string_table_find(&catalog->site_numbers, scope_of(category, NULL), name);

    return known ? (uint32_t)known->value : NO_NUMBER;
}

uint32_t catalog_site(struct catalog *catalog, const char *name, const char *category,
                      const struct meaning *stated)
{
    struct string_entry *known =
        string_table_add(&catalog->site_numbers, scope_of(category, stated), name ?: "");
    uint32_t site = (uint32_t)MAX(catalog->names.sites.count, 1);

    if (!known)
        return NO_NUMBER;
    if (LIKELY(known->value))
        return (uint32_t)known->value;
    if (site == SITE_LIMIT) {
        errno = E2BIG;
        return NO_NUMBER;
    }
    if (!process_set_site(&catalog->names, site, (const char *[4]){name, category}, 0))
        return NO_NUMBER;
    catalog->names.sites.items[site].meaning =
        stated ? *stated : (struct meaning){.kind = KIND_UNSTATED};
    known->value = site;
    return site;
}

/* Some producers write every value as a string, and some write numbers as floats. */
static bool find_integer(const struct details *details, const char *key, int32_t *integer)
{
    struct detail detail;
    char *end;

    if (!details_find(details, key, &detail))
        return false;
    if (detail.type == DETAIL_STRING || detail.type == DETAIL_JSON) {
        const char *text = detail.text;

        detail.integer = strtoll(text, &end, 10);
        if (end == text || (*end && *end != '.'))
            return false;
    } else if (detail.type == DETAIL_REAL) {
        if (!(detail.real > -0x1p62 && detail.real < 0x1p62))
            return false;
        detail.integer = (int64_t)detail.real;
    }
    *integer = (int32_t)MAX(MIN(detail.integer, INT32_MAX), INT32_MIN);
    return true;
}

const char *find_text(const struct details *details, const char *key, char digits[DIGITS_SIZE])
{
    struct detail detail;

    if (!details_find(details, key, &detail))
        return NULL;
    if (detail.type != DETAIL_INTEGER)
        return detail.type == DETAIL_STRING ? detail.text : NULL;
    snprintf(digits, DIGITS_SIZE, "%" PRId64, detail.integer);
    return digits;
}

static enum metadata_result describe_pid(struct catalog *catalog, const struct import_event *event,
                                         const char *key)
{
    uint32_t number = catalog_pid(catalog, &event->pid);
    char digits[DIGITS_SIZE];

    if (number == NO_NUMBER)
        return METADATA_FAILED;
    struct given_pid *pid = &catalog->pids.items[number];
    if (strcmp(key, "sort_index") == 0)
        return find_integer(event->details, key, &pid->sort_index) ? METADATA_TAKEN
                                                                   : METADATA_UNKNOWN;
    const char *text = find_text(event->details, key, digits);
    char **kept = strcmp(key, "name") == 0 ? &pid->name : &pid->labels;
    if (!text)
        return METADATA_UNKNOWN;
    free(*kept);
    return (*kept = strdup(text)) ? METADATA_TAKEN : METADATA_FAILED;
}

static enum metadata_result describe_track(struct catalog *catalog,
                                           const struct import_event *event, const char *key)
{
    uint32_t number = catalog_track(catalog, &event->pid, &event->tid);
    int32_t is_named_track;
    char digits[DIGITS_SIZE];

    if (number == NO_NUMBER)
        return METADATA_FAILED;
    struct given_track *track = &catalog->tracks.items[number];
    if (strcmp(key, "sort_index") == 0)
        return find_integer(event->details, key, &track->thread.sort_index) ? METADATA_TAKEN
                                                                            : METADATA_UNKNOWN;
    const char *name = find_text(event->details, key, digits);
    if (!name)
        return METADATA_UNKNOWN;
    utf8_copy(track->thread.name, sizeof track->thread.name, name);
    track->is_declared = true;
    if (find_integer(event->details, "track", &is_named_track) && is_named_track) {
        track->thread.kind = TRACK_NAMED;
        track->thread.system_id = 0;
    }
    find_integer(event->details, "system_tid", &track->thread.system_id);
    const char *role = details_text(event->details, "role");
    track->has_stated_role = role;
    track->thread.role = track_role_of_word(role);
    return METADATA_TAKEN;
}

enum metadata_result catalog_take_metadata(struct catalog *catalog,
                                           const struct import_event *event)
{
    const char *name = event->name ? event->name : "";

    if (strcmp(name, "process_name") == 0 || strcmp(name, "process_labels") == 0 ||
        strcmp(name, "process_sort_index") == 0)
        return describe_pid(catalog, event, name + strlen("process_"));
    if (strcmp(name, "thread_name") == 0 || strcmp(name, "thread_sort_index") == 0)
        return describe_track(catalog, event, name + strlen("thread_"));
    return strcmp(name, "rankweave_format") == 0 ? METADATA_TAKEN : METADATA_UNKNOWN;
}

bool adopt_pid(struct process *process, struct given_pid *pid)
{
    pid->subprocess = (uint32_t)process->subprocesses.count + 1;
    return process_add_subprocess(process, (struct subprocess){pid->number, pid->name, pid->labels,
                                                               pid->text, pid->sort_index});
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->pids.count; i++) {
        free(catalog->pids.items[i].text);
        free(catalog->pids.items[i].name);
        free(catalog->pids.items[i].labels);
    }
    ARRAY_FREE(catalog->pids);
    ARRAY_FREE(catalog->tracks);
    process_free(&catalog->names);
    map_free(&catalog->pid_numbers);
    map_free(&catalog->track_numbers);
    string_table_free(&catalog->site_numbers);
}
