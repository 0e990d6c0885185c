/* Turns given events into records. */
#include "base/hash.h"
#include "trace/import/state.h"
#include "trace/json_text/call_fields.h"
#include "trace/json_text/time_fields.h"
#include "trace/model/meaning_words.h"
#include "trace/model/names.h"

#include <errno.h>
#include <string.h>

struct import *import_new_in(struct import_space *space)
{
    struct import *import = calloc(1, sizeof *import);

    if (import)
        import->space = import->store.space = import->unpaired.space = import->whole.space =
            space_share(space);
    return import;
}

struct import *import_new(void)
{
    struct import_space *space = import_space_new(IMPORT_MEMORY_SIZE);
    struct import *import = space ? import_new_in(space) : NULL;

    import_space_release(space);
    return import;
}

void import_take_as_file(struct import *import)
{
    import->is_of_file = true;
}

/* Chrome's ids are numbers or hexadecimal strings, but any text occurs. */
static uint64_t number_of(const struct import_id *id)
{
    const char *text = id->text;

    if (!text)
        return (uint64_t)id->number;
    size_t digits = strncmp(text, "0x", 2) == 0 ? strspn(text + 2, "0123456789abcdefABCDEF") : 0;
    return digits && digits <= 16 && !text[2 + digits] ? strtoull(text, NULL, 16)
                                                       : hash_words(0, text) >> 11;
}

static void set_point(struct record *record, enum record_kind kind, int tag)
{
    record->kind = kind & 0xf;
    record->tag = (uint8_t)tag;
    record->end_ns = kind == RECORD_FLOW && tag == FLOW_END_AT_NEXT ? BEFORE_SLICES : AFTER_SLICES;
}

static void set_slice(struct import *import, struct record *record,
                      const struct import_event *event)
{
    int64_t duration_ns = MIN(MAX(event->duration_ns, 0), RECORD_TIME_LIMIT - record->time_ns);

    record->kind = event->phase == 'X' ? RECORD_SLICE : RECORD_BEGIN;
    if (event->phase == 'X') {
        record->end_ns = record->time_ns + duration_ns;
        import->totals.repaired += duration_ns != event->duration_ns;
    }
    if (event->has_id && event->flows_out)
        record->tag = event->flows_in ? FLOW_STEP : FLOW_START;
    else if (event->has_id && event->flows_in)
        record->tag = FLOW_END;
}

static void set_flow(struct import *import, struct record *record, const struct import_event *event)
{
    import->totals.repaired += !event->has_id;
    if (!event->has_id)
        set_point(record, RECORD_INSTANT, 't');
    else if (event->phase == 'f' && !event->binds_to_enclosing)
        set_point(record, RECORD_FLOW, FLOW_END_AT_NEXT);
    else
        set_point(record, RECORD_FLOW, event->phase);
}

static void set_kind(struct import *import, struct record *record, const struct import_event *event)
{
    switch (event->phase) {
    case 'X':
    case 'B':
        set_slice(import, record, event);
        break;
    case 'b':
        record->kind = RECORD_BEGIN;
        break;
    case 'E':
    case 'e':
        record->kind = RECORD_END;
        break;
    case 'i':
    case 'I':
        set_point(record, RECORD_INSTANT,
                  event->scope == 'p' || event->scope == 'g' ? event->scope : 't');
        break;
    case 'n':
        set_point(record, RECORD_INSTANT, 't');
        break;
    case 'C':
        set_point(record, RECORD_COUNTER, 0);
        break;
    case 's':
    case 't':
    case 'f':
        set_flow(import, record, event);
        break;
    default:
        set_point(record, RECORD_OTHER, event->phase);
    }
}

/* Details that have no room for one more stay as they are. */
static bool store_with(struct import *import, const struct details *details,
                       const struct detail *extra, uint64_t *ticket)
{
    import->draft.count = 0;
    errno = 0;
    if ((!details || details_add_packed(&import->draft, details->bytes, details->size)) &&
        details_add(&import->draft, extra))
        return details_store_put(&import->store, details_in(&import->draft), ticket);
    import->totals.repaired++;
    return !errno && details_store_put(&import->store, details, ticket);
}

static bool store_with_id(struct import *import, const struct import_event *event, uint64_t *ticket)
{
    struct detail id = {"id", DETAIL_INTEGER, true, .integer = event->id.number};

    /* A number can be salted in place. */
    if (is_legacy_async(event->phase) && event->id_is_local)
        id.integer =
            (int64_t)(hash_add(hash_add(0, number_of(&event->pid)), number_of(&event->id)) >> 11);
    else if (is_legacy_async(event->phase))
        id.integer = (int64_t)number_of(&event->id);
    else if (event->id.text)
        id = (struct detail){"id", DETAIL_STRING, true, .text = event->id.text,
                             .length = strlen(event->id.text)};
    return store_with(import, event->details, &id, ticket);
}

static void note_time(struct import *import, const struct record *record)
{
    struct import_totals *totals = &import->totals;
    int64_t last_ns = record->kind == RECORD_SLICE ? record->end_ns : record->time_ns;

    if (!record->time_ns) {
        import->has_time_zero = true;
        import->last_from_zero_ns = MAX(import->last_from_zero_ns, last_ns);
        return;
    }
    totals->first_ns = import->has_times ? MIN(totals->first_ns, record->time_ns) : record->time_ns;
    totals->last_ns = import->has_times ? MAX(totals->last_ns, last_ns) : last_ns;
    import->has_times = true;
}

static bool file_record(struct import *import, const struct record *record)
{
    struct given_track *track = &import->catalog.tracks.items[record->track];
    bool is_half = record->kind == RECORD_BEGIN || record->kind == RECORD_END;

    if (record->kind == RECORD_COUNTER || record_is_metadata(record) ||
        (record->kind == RECORD_INSTANT && record->tag != 't'))
        track->has_process_events = true;
    else
        track->has_own_events = true;
    import->catalog.pids.items[track->pid].most_events +=
        is_half || record->kind == RECORD_SLICE ? 2U + (record->tag != 0) : 1U;
    if (!record_is_metadata(record))
        note_time(import, record);
    return sorter_add(is_half || !record->time_ns || record_is_metadata(record) ? &import->unpaired
                                                                                : &import->whole,
                      record);
}

/* What the fields that our writers add to an event say. */
struct own_fields {
    struct meaning meaning;
    size_t meaning_start, meaning_size; /* in the details; the size is 0 if it states none */
    size_t most_listed_events;
};

static struct own_fields find_own_fields(const struct details *details)
{
    struct own_fields fields = {0};
    struct detail detail;

    if (!details || !memchr(details->bytes, DETAIL_FIELD_BIT | DETAIL_STRING, details->size))
        return fields;
    for (size_t start = 0, end = 0; details_next(details, &end, &detail); start = end) {
        if (!detail.is_field || detail.type != DETAIL_STRING)
            continue;
        if (call_list_of_key(detail.key) != LIST_COUNT)
            fields.most_listed_events += detail.length / 2 + 1;
        if (strcmp(detail.key, MEANING_KEY) == 0 && meaning_parse(detail.text, &fields.meaning)) {
            fields.meaning_start = start;
            fields.meaning_size = end - start;
        }
    }
    return fields;
}

static bool has_field(const struct details *details, const char *key)
{
    struct detail detail;

    for (size_t offset = 0; details_next(details, &offset, &detail);)
        if (detail.is_field && strcmp(detail.key, key) == 0)
            return true;
    return false;
}

/* `extra` is a further detail, or NULL. */
static bool add_with_fields(struct import *import, const struct import_event *event,
                            const struct own_fields *fields, const struct detail *extra)
{
    bool is_async = event->phase == 'b' || event->phase == 'n' || event->phase == 'e';
    struct record record = {
        .time_ns = MAX(MIN(event->time_ns, RECORD_TIME_LIMIT), -RECORD_TIME_LIMIT),
        .id = event->has_id ? number_of(&event->id) : 0,
        .track = catalog_track(&import->catalog, &event->pid, is_async ? NULL : &event->tid),
        .site = catalog_site(&import->catalog, event->name, event->category,
                             fields->meaning_size ? &fields->meaning : NULL),
        .order = import->totals.events & 0xffffffffffff,
        .id_is_local = event->id_is_local,
        .has_thread_time = event->has_thread_time && !is_async,
        .has_implicit_start = event->has_implicit_start,
    };

    if (record.track == NO_NUMBER || record.site == NO_NUMBER)
        return false;
    import->catalog.pids.items[import->catalog.tracks.items[record.track].pid].most_events +=
        fields->most_listed_events;
    import->totals.repaired += record.time_ns != event->time_ns;
    import->totals.async_arrows += is_async && has_field(event->details, "bind_id");
    if (is_async && !record.id)
        record.id = hash_words(0, event->has_id ? "0" : "none") >> 11;
    set_kind(import, &record, event);
    bool has_bound_flow =
        (record.kind == RECORD_SLICE || record.kind == RECORD_BEGIN) && record.tag;
    if (has_bound_flow && catalog_site(&import->catalog, BOUND_FLOW_TEXTS, NULL) == NO_NUMBER)
        return false;
    bool uses_id = is_async || has_bound_flow || record.kind == RECORD_FLOW;
    bool stored = extra ? store_with(import, event->details, extra, &record.ticket)
                  : event->has_id && !uses_id
                      ? store_with_id(import, event, &record.ticket)
                      : details_store_put(&import->store, event->details, &record.ticket);
    return stored && file_record(import, &record);
}

static bool add_record(struct import *import, const struct import_event *event,
                       const struct detail *extra)
{
    const struct details *details = event->details;
    struct own_fields fields = find_own_fields(details);
    size_t start = fields.meaning_start, size = fields.meaning_size;

    if (LIKELY(!size))
        return add_with_fields(import, event, &fields, extra);
    struct import_event rest = *event;
    details_buffer *buffer = &import->without_meaning;

    buffer->count = 0;
    if (!details_add_packed(buffer, details->bytes, start) ||
        !details_add_packed(buffer, details->bytes + start + size, details->size - start - size))
        return false;
    rest.details = details_in(buffer);
    return add_with_fields(import, &rest, &fields, extra);
}

/* Viewers ignore phase c, so it becomes the instant that we write ourselves. */
static bool add_clock_sync(struct import *import, const struct import_event *event)
{
    struct import_event instant = *event;
    struct detail found;
    int64_t issued_ns;

    if (!details_find(event->details, "sync_id", &found))
        return add_record(import, event, NULL);
    instant.phase = 'i';
    instant.name = instant.category = "clock_sync";
    if (!details_find(event->details, "issue_ts", &found) ||
        !detail_read_microseconds(&found, &issued_ns) ||
        llabs(event->time_ns / 2 - issued_ns / 2) >= RECORD_TIME_LIMIT / 2)
        return add_record(import, &instant, NULL);
    /* A double holds Unix microseconds only roughly, which can put the issue last. */
    return add_record(import, &instant,
                      &(struct detail){"round_trip_ns", DETAIL_INTEGER,
                                       .integer = MAX(event->time_ns - issued_ns, 0)});
}

static bool add_metadata(struct import *import, const struct import_event *event)
{
    enum metadata_result result = catalog_take_metadata(&import->catalog, event);

    import->totals.metadata_events += result == METADATA_TAKEN;
    return result == METADATA_UNKNOWN ? add_record(import, event, NULL) : result == METADATA_TAKEN;
}

static bool check(struct import *import, bool succeeded)
{
    if (!succeeded)
        import->error = errno ? errno : EIO;
    return succeeded;
}

bool import_marks_time_zero(const struct import_event *event)
{
    return !event->time_ns && event->phase == 'i' && event->name && event->category &&
           strcmp(event->name, TIME_ZERO_NAME) == 0 && strcmp(event->category, OWN_CATEGORY) == 0;
}

static bool is_idle_end(const struct import_event *event)
{
    return event->phase == 'E' && event->name && event->category &&
           strcmp(event->name, IDLE_END_NAME) == 0 && strcmp(event->category, OWN_CATEGORY) == 0;
}

bool import_add(struct import *import, const struct import_event *event)
{
    if (import->error)
        return false;
    if (import_marks_time_zero(event) || is_idle_end(event))
        return true;
    import->totals.events++;
    return check(import, event->phase == 'M'   ? add_metadata(import, event)
                         : event->phase == 'c' ? add_clock_sync(import, event)
                                               : add_record(import, event, NULL));
}

bool import_describe(struct import *import, const char *description, size_t size)
{
    if (import->error || !check(import, ARRAY_RESERVE(import->description, size + 1)))
        return false;
    memcpy(import->description.items, description, size);
    import->description.count = size;
    import->description_count++;
    return true;
}

void import_note_damage(struct import *import, uint64_t offset)
{
    if (!import->damaged_blocks++)
        import->first_damage_offset = offset;
}
