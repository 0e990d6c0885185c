#include "parallel/shared_traces.h"

#include "base/string_table.h"
#include "parallel/remote_reader.h"
#include "parallel/shelves.h"

#include <string.h>

/* A member keeps its files in `member.held.traces`. These are their places there. */
static struct map places;
static struct import_space *space;
static struct string_table reasons; /* of faults, which are constants in another process */

static void pack_origin(uint64_t file, struct portion portion, const char *path)
{
    PACK(&member.letter, file);
    PACK(&member.letter, portion);
    pack_text(&member.letter, path);
}

/* Loads it if this member has not yet. NULL after a failure. */
static struct trace_file *unpack_origin(struct unpack *letter, uint64_t *number)
{
    struct trace_set *set = &member.held.traces;
    atomic_uint_fast64_t bytes_done = 0;
    struct portion portion;

    *number = unpack_number(letter);
    UNPACK(letter, portion);
    const char *path = unpack_text(letter);
    uint64_t *place = map_insert(&places, *number << 32 | (uint32_t)portion.index);
    if (place && *place)
        return set->files.items[*place - 1];
    space = space ?: import_space_new(IMPORT_MEMORY_SIZE);
    struct trace_file *file = place && space ? trace_set_add(set, path, true) : NULL;
    if (!check_memory(file))
        return NULL;
    *place = set->files.count;
    file->portion = portion;
    trace_file_load(file, space, 0, &bytes_done);
    return file;
}

static struct json_fault *fault_at(struct json_findings *findings, size_t index)
{
    size_t repaired = MIN(findings->repaired.count, JSON_FAULTS_KEPT);
    size_t skipped = MIN(findings->skipped.count, JSON_FAULTS_KEPT);

    return index < repaired              ? &findings->repaired.first[index]
           : index < repaired + skipped  ? &findings->skipped.first[index - repaired]
           : index == repaired + skipped ? &findings->cut
                                         : NULL;
}

static void pack_loaded(struct pack *pack, struct trace_file *file)
{
    PACK(pack, *file);
    pack_text(pack, file->problem);
    for (size_t i = 0; fault_at(&file->findings, i); i++)
        pack_text(pack, fault_at(&file->findings, i)->reason);
    PACK_ARRAY(pack, file->collectives.kept);
    PACK_ARRAY(pack, file->collectives.steps);
    pack_number(pack, file->keys.count);
    for (size_t i = 0; i < file->keys.count; i++) {
        pack_text(pack, file->keys.items[i].key);
        pack_text(pack, file->keys.items[i].value);
    }
}

static void unpack_loaded(struct unpack *letter, struct trace_file *file)
{
    struct trace_file loaded;

    UNPACK(letter, loaded);
    char *problem = unpack_text_copy(letter);
    if (problem) {
        free(file->problem);
        file->problem = problem;
    }
    file->is_no_trace = loaded.is_no_trace;
    file->is_ours = loaded.is_ours;
    file->lacks_index = loaded.lacks_index;
    file->format = loaded.format;
    file->findings = loaded.findings;
    file->totals = loaded.totals;
    for (size_t i = 0; fault_at(&file->findings, i); i++) {
        const char *reason = unpack_text(letter);
        const char *kept = reason ? string_table_intern(&reasons, reason) : NULL;

        check_memory(kept || !reason);
        fault_at(&file->findings, i)->reason = kept;
    }
    UNPACK_ARRAY(letter, file->collectives.kept);
    UNPACK_ARRAY(letter, file->collectives.steps);
    for (uint64_t left = unpack_number(letter); left; left--) {
        const char *key = unpack_text(letter), *value = unpack_text(letter);

        check_memory(trace_file_add_key(file, key, value, strlen(value)));
    }
}

void load_for_leader(struct unpack *letter)
{
    uint64_t number;
    struct trace_file *file = unpack_origin(letter, &number);

    if (!file)
        return;
    PACK(&member.letter, number);
    PACK(&member.letter, file->portion);
    pack_loaded(&member.letter, file);
    for (size_t i = 0; i < file->readers.count; i++)
        describe_reader(file->readers.items[i]);
    reply();
    collectives_free(&file->collectives);
}

static void take_description(void *set, struct unpack *letter)
{
    uint64_t number = unpack_number(letter);
    struct trace_file *file = ((struct trace_set *)set)->files.items[number];
    struct portion portion;

    UNPACK(letter, portion);
    unpack_loaded(letter, file);
    for (uint64_t index = 0; letter->at < letter->end && !letter->out_of_memory; index++) {
        struct remote_reader *remote =
            check_memory(ARRAY_RESERVE(file->readers, file->readers.count + 1))
                ? remote_reader_new(letter)
                : NULL;

        if (!remote)
            return;
        remote->file = number;
        remote->portion = portion;
        remote->index = index;
        file->readers.items[file->readers.count++] = &remote->reader;
    }
}

static int compare_origins(const void *left, const void *right)
{
    const struct remote_reader *a = remote_of(*(struct reader *const *)left);
    const struct remote_reader *b = remote_of(*(struct reader *const *)right);

    return COMPARE(a->portion.index, b->portion.index) ?: COMPARE(a->index, b->index);
}

static void order_loading(const struct shelf *shelf, size_t number, const char *path)
{
    int32_t members = (int32_t)shelf->members.count;
    bool is_divided =
        shelf->end < shelf->members.count && formats[recognise_file(path).format].open;

    for (int32_t i = 0; i < (is_divided ? members : 1); i++) {
        pack_origin(number, (struct portion){i, is_divided ? members : 1}, path);
        order(is_divided ? shelf->members.items[i] : shelf_member_for(shelf, number),
              ORDER_LOAD_TRACE);
    }
}

static bool load_among_members(struct trace_set *set)
{
    struct shelf shelf = {.end = set->files.count};
    bool is_loaded = shelf_find_members(&shelf, set->files.items[0]->path,
                                        set->files.items[shelf.end - 1]->path);

    for (size_t i = 0; is_loaded && i < set->files.count; i++)
        order_loading(&shelf, i, set->files.items[i]->path);
    ARRAY_FREE(shelf.members);
    is_loaded = is_loaded && await_replies(take_description, set);
    FOR_EACH_FILE (set, file) {
        if (file->problem && file->readers.count) {
            notice("cannot read %s on all processes: %s", file->path, file->problem);
            is_loaded = false;
        }
        if (file->readers.count)
            qsort(file->readers.items, file->readers.count, sizeof(struct reader *),
                  compare_origins);
    }
    return is_loaded;
}

/* The first part's stand-in becomes that of the rank. */
static struct reader *order_joining(const struct rank_part *parts, size_t count)
{
    struct reader *first = *parts->reader;

    pack_number(&member.letter, count);
    for (const struct rank_part *part = parts; part < parts + count; part++) {
        struct remote_reader *remote = remote_of(*part->reader);

        pack_origin(remote->file, remote->portion, part->file->path);
        pack_number(&member.letter, remote->index);
        pack_number(&member.letter, part->file_index);
        PACK(&member.letter, part->file->shift_ns);
        PACK(&member.letter, part->file->clock.drift);
        PACK_ARRAY(&member.letter, part->file->clock.knots);
        pack_head(&member.letter, &remote->reader.process);
        if (part > parts)
            remote->reader.close(&remote->reader);
        *part->reader = NULL;
    }
    order(remote_of(first)->holder, ORDER_JOIN);
    return first;
}

static bool unpack_part(struct unpack *letter, struct rank_part *part)
{
    uint64_t number;
    struct trace_file *file = unpack_origin(letter, &number);
    size_t index = unpack_number(letter);

    if (!file)
        return false;
    if (index >= file->readers.count) {
        fail_here("cannot read %s: %s", file->path, file->problem ?: "it has changed");
        return false;
    }
    *part = (struct rank_part){file, unpack_number(letter), &file->readers.items[index]};
    UNPACK(letter, file->shift_ns);
    UNPACK(letter, file->clock.drift);
    UNPACK_ARRAY(letter, file->clock.knots);
    (*part->reader)->rewind(*part->reader);
    unpack_head(letter, &(*part->reader)->process);
    return true;
}

void join_for_leader(struct unpack *letter)
{
    size_t count = unpack_number(letter);
    struct rank_part *parts = calloc(count, sizeof *parts);
    bool has_parts =
        check_memory(parts && ARRAY_RESERVE(member.held.ranks, member.held.ranks.count + 1));

    for (size_t i = 0; has_parts && i < count; i++)
        has_parts = unpack_part(letter, &parts[i]);
    const struct reader *first = has_parts ? *parts->reader : NULL;
    struct reader *joined = has_parts ? join_parts(parts, count) : NULL;

    if (has_parts && check_memory(joined)) {
        member.held.ranks.items[member.held.ranks.count++] =
            (struct input_rank){parts->file->path, -1, joined};
        if (joined != first)
            reply_with_rank(joined);
    }
    free(parts);
}

bool shared_traces_open(struct inputs *inputs)
{
    inputs->traces.load_elsewhere = load_among_members;
    inputs->traces.join_elsewhere = order_joining;
    if (inputs_open_traces(inputs))
        return await_replies(renew_rank, inputs);
    /* Orders to join may be waiting, whose replies nobody could take. */
    member.has_said_why = member.mail.failed_here = true;
    return false;
}

void shared_traces_free(void)
{
    if (space)
        import_space_release(space);
    map_free(&places);
    string_table_free(&reasons);
}
