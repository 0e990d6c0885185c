#include "trace/import/described.h"

#include "base/hash.h"
#include "trace/import/described_comms.h"
#include "trace/import/described_lists.h"
#include "trace/import/described_messages.h"
#include "trace/import/described_ranks.h"
#include "trace/import/flow_binding.h"
#include "trace/import/translation.h"
#include "trace/model/meaning_words.h"
#include "trace/model/names.h"

#include <string.h>

struct described {
    struct translation translation;
    struct described_comms comms;
    struct described_messages messages;
    struct map sites;         /* in a process, by rank, given site and location */
    struct meaning *meanings; /* by given site: the one that is stated, or that its names give */
    struct event *calls;      /* by track: the end of the last call that began */
    uint32_t sent_site, received_site, lists_site, arrow_site, bound_site;
};

/* Writers put our own arguments first, in a fixed order. Only what stands just so is taken, which
 * leaves a program's arguments of the same names alone, or at least in their place. */
struct arguments {
    const struct details *details;
    size_t taken, after_next;
    struct detail next; /* its key is NULL at the end */
};

static void step(struct arguments *arguments)
{
    arguments->taken = arguments->after_next;
    if (!details_next(arguments->details, &arguments->after_next, &arguments->next) ||
        arguments->next.is_field)
        arguments->next.key = NULL;
}

static bool is_next(const struct arguments *arguments, const char *key, enum detail_type type)
{
    return arguments->next.key && arguments->next.type == type &&
           strcmp(arguments->next.key, key) == 0;
}

/* NULL if it is not there. */
static const char *take_text(struct arguments *arguments, const char *key)
{
    if (!is_next(arguments, key, DETAIL_STRING) || !arguments->next.length)
        return NULL;
    const char *text = arguments->next.text;
    step(arguments);
    return text;
}

/* UNKNOWN if it is not there. */
static int64_t take_count(struct arguments *arguments, const char *key, int64_t most)
{
    int64_t count = arguments->next.integer;

    if (!is_next(arguments, key, DETAIL_INTEGER) || count < 0 || count > most)
        return UNKNOWN;
    step(arguments);
    return count;
}

static uint16_t take_flag(struct arguments *arguments, const char *key, uint16_t flag)
{
    if (!is_next(arguments, key, DETAIL_BOOL) || !arguments->next.integer)
        return 0;
    step(arguments);
    return flag;
}

static struct site take_location(struct arguments *arguments)
{
    struct site location = {.function = take_text(arguments, "function")};
    struct arguments ahead = *arguments;
    const char *file = take_text(&ahead, "file");
    int64_t line = file ? take_count(&ahead, "line", UINT32_MAX) : UNKNOWN;

    if (line != UNKNOWN) {
        *arguments = ahead;
        location.file = file;
        location.line = (uint32_t)line;
    }
    return location;
}

static void take_remarks(struct arguments *arguments, struct event *event, bool is_call)
{
    event->flags |= take_flag(arguments, "unfinished", EVENT_UNFINISHED);
    event->flags |= take_flag(arguments, "clipped", EVENT_CLIPPED);
    if (!is_call)
        return;
    event->flags |= take_flag(arguments, "estimated", EVENT_ESTIMATED);
    event->flags |= take_flag(arguments, "uncertain_order", EVENT_UNCERTAIN);
    if (event->kind == EVENT_END && is_next(arguments, "error", DETAIL_INTEGER)) {
        event->flags |= EVENT_FAILED;
        event->error = arguments->next.integer;
        step(arguments);
    }
}

static int32_t take_tag(struct arguments *arguments, enum site_kind kind)
{
    if (kind == KIND_WINDOW_LOCK && is_next(arguments, EXCLUSIVE_KEY, DETAIL_BOOL)) {
        int32_t tag = arguments->next.integer ? LOCK_IS_EXCLUSIVE : 0;

        step(arguments);
        return tag;
    }
    return (int32_t)take_count(arguments, kind == KIND_CONTROL ? LEVEL_KEY : "tag", INT32_MAX);
}

static bool take_envelope(struct described *self, struct process *process, enum site_kind kind,
                          struct arguments *arguments, struct event *event)
{
    uint64_t id = is_next(arguments, "comm", DETAIL_STRING) ? comm_id_in(arguments->next.text) : 0;

    if (id) {
        step(arguments);
        event->comm = described_comm(&self->comms, process, id, take_text(arguments, "comm_name"));
    }
    event->peer = (int32_t)take_count(arguments, "root", INT32_MAX);
    if (event->peer != UNKNOWN)
        event->flags |= EVENT_IS_COLLECTIVE;
    else
        event->peer = (int32_t)take_count(arguments, "peer", INT32_MAX);
    event->tag = take_tag(arguments, kind);
    event->bytes = take_count(arguments, "bytes", INT64_MAX);
    int64_t ordinal =
        event->kind == EVENT_END ? take_count(arguments, "collective", INT64_MAX) : UNKNOWN;
    if (ordinal != UNKNOWN) {
        event->flags |= EVENT_IS_COLLECTIVE;
        event->ordinal = (uint64_t)ordinal;
    }
    return !id || event->comm;
}

static bool take_polls(struct arguments *arguments, const struct record *record,
                       struct event *event)
{
    struct arguments ahead = *arguments;
    struct event polls = event_at(record->time_ns, 0, EVENT_POLLS);

    if (!take_flag(&ahead, "estimated", EVENT_ESTIMATED))
        return false;
    int64_t calls = take_count(&ahead, "failed_calls", INT64_MAX);
    polls.calls = (uint64_t)calls;
    polls.observed_ns = take_count(&ahead, "observed_ns", RECORD_TIME_LIMIT);
    polls.estimated_ns = record->end_ns - record->time_ns;
    take_remarks(&ahead, &polls, true);
    if (calls == UNKNOWN || polls.observed_ns == UNKNOWN || ahead.taken < ahead.details->size)
        return false;
    *arguments = ahead;
    *event = polls;
    return true;
}

static const struct catalog *catalog_of(const struct described *self)
{
    return &self->translation.import->catalog;
}

/* Only a rank's own threads call MPI. */
static bool may_call(const struct described *self, const struct record *record)
{
    const struct thread *thread = &catalog_of(self)->tracks.items[record->track].thread;

    return !thread->subprocess && thread->kind == TRACK_THREAD;
}

static bool is_on_named_track(const struct described *self, const struct record *record)
{
    return catalog_of(self)->tracks.items[record->track].thread.kind == TRACK_NAMED;
}

/* NCCL's messages are on the tracks of its communicators, and a child's on its own threads. */
static bool may_have_messages(const struct described *self, const struct record *record)
{
    return may_call(self, record) || self->calls[record->track].kind == EVENT_END;
}

/* In version 1, an event of the program's may have our names without saying that it is not ours.
 * Where it lies often tells. */
static bool is_in_its_place(const struct described *self, const struct record *record,
                            const struct arguments *arguments, struct meaning meaning)
{
    enum track_role role = catalog_of(self)->tracks.items[record->track].thread.role;

    if (library_runs_on_threads(meaning.library))
        return record->kind == RECORD_SLICE && may_call(self, record);
    if (meaning.library == LIBRARY_NCCL)
        return record->kind == RECORD_SLICE && is_on_named_track(self, record) &&
               (role == TRACK_ROLE_NCCL ||
                (!arguments->taken && is_next(arguments, "comm", DETAIL_STRING) &&
                 comm_id_in(arguments->next.text)));
    if (meaning.kind == KIND_SAMPLE || meaning.kind == KIND_STACK_FRAME)
        return role == TRACK_ROLE_SAMPLES;
    return meaning.kind != KIND_SCHEDULING || role == TRACK_ROLE_SCHEDULING ||
           role == TRACK_ROLE_USAGE;
}

static struct meaning meaning_of(const struct described *self, const struct record *record,
                                 const struct arguments *arguments)
{
    const struct site *site = &catalog_of(self)->names.sites.items[record->site];
    struct meaning meaning = self->meanings[record->site];

    return self->translation.import->event_format > 1 ||
                   is_in_its_place(self, record, arguments, meaning)
               ? meaning
               : meaning_by_convention(site->name, site->category);
}

static bool take_call(struct described *self, struct process *process, const struct record *record,
                      struct meaning meaning, struct arguments *arguments, struct event *event)
{
    if (take_polls(arguments, record, event))
        return true;
    if (meaning.kind != KIND_INIT && meaning.kind != KIND_FINALIZE) {
        event->flags |= library_runs_on_threads(meaning.library) ? EVENT_IS_MPI_TIME : 0;
        if (!take_envelope(self, process, meaning.kind, arguments, event))
            return false;
    }
    /* The description does not list every communicator, and in version 1 gives no kinds. */
    if (event->comm && meaning.library == LIBRARY_NCCL)
        process->comms.items[event->comm].kind = COMM_OF_NCCL;
    take_remarks(arguments, event, true);
    self->calls[record->track] = *event;
    return true;
}

/* NO_NUMBER after a failure. */
static uint32_t site_in(struct described *self, struct process *process, uint32_t given,
                        const struct site *location)
{
    const struct site *site = &catalog_of(self)->names.sites.items[given];
    uint64_t key = hash_add(hash_add(0, (uint64_t)process->rank << 32 | given),
                            (uint64_t)meaning_packed(location->meaning) << 32 | location->line);
    uint64_t *number =
        map_insert(&self->sites, hash_words(hash_words(key, location->function), location->file));

    if (!number)
        return NO_NUMBER;
    if (!*number) {
        *number = MAX(process->sites.count, 1);
        if (!process_set_site(
                process, (uint32_t)*number,
                (const char *[]){site->name, site->category, location->function, location->file},
                location->line))
            return NO_NUMBER;
        process->sites.items[*number].meaning = location->meaning;
    }
    return (uint32_t)*number;
}

/* Goes through what is left of the details. Our fields are noted, and the rest is put in the
 * import's draft. */
static bool take_fields(struct import *import, const struct arguments *arguments,
                        struct stated_fields *fields)
{
    struct detail detail;

    import->draft.count = 0;
    for (size_t start = arguments->taken, end = start;
         details_next(arguments->details, &end, &detail); start = end)
        if (!(fields && stated_fields_take(fields, &detail)) &&
            !details_add_packed(&import->draft, arguments->details->bytes + start, end - start))
            return false;
    return true;
}

/* `fields` is NULL unless the event is a call. */
static bool keep_the_rest(struct import *import, const struct arguments *arguments,
                          struct stated_fields *fields, struct event *event)
{
    uint64_t ticket;

    if (!arguments->taken && !fields)
        return true;
    if (!take_fields(import, arguments, fields) ||
        !details_store_put(&import->store, details_in(&import->draft), &ticket))
        return false;
    event_set_ticket(event, ticket);
    return true;
}

static bool add_lists(struct described *self, struct process *process, const struct record *record,
                      const struct event *end, const struct stated_fields *fields)
{
    return add_listed_events(&(struct listing_call){self->translation.nesting, &self->comms,
                                                    process, record, end,
                                                    self->meanings[record->site]},
                             fields);
}

static bool add_event(struct described *self, struct process *process, const struct record *record,
                      struct arguments *arguments)
{
    struct event event = translation_event(&self->translation, record);
    struct site location = take_location(arguments);
    struct stated_fields fields = {0};
    uint32_t bound_site = 0;

    location.meaning = meaning_of(self, record, arguments);
    bool is_call = location.meaning.library && record->kind == RECORD_SLICE;
    if (!is_call)
        take_remarks(arguments, &event, false);
    else if (!take_call(self, process, record, location.meaning, arguments, &event))
        return false;
    event.site = site_in(self, process, record->site, &location);
    if (record->kind == RECORD_SLICE && record->tag)
        bound_site =
            site_in(self, process, self->bound_site, &(struct site){.meaning.kind = KIND_FLOW});
    if (event.site == NO_NUMBER || bound_site == NO_NUMBER ||
        !keep_the_rest(self->translation.import, arguments, is_call ? &fields : NULL, &event) ||
        !translation_add(&self->translation, record, &event, bound_site))
        return false;
    if (!is_call || event.kind != EVENT_END)
        return true;
    self->calls[record->track].request = fields.request;
    return add_lists(self, process, record, &event, &fields);
}

/* A slice that only looks like a marker has more in it. */
static bool add_marker(struct described *self, struct process *process, const struct record *record,
                       struct arguments *arguments)
{
    struct import *import = self->translation.import;
    bool is_send = record->site == self->sent_site;
    struct event event = event_at(record->time_ns, 0, is_send ? EVENT_SEND : EVENT_RECEIVE);
    struct arguments ahead = *arguments;
    struct stated_fields fields = {0};

    event.flags = is_send ? EVENT_STANDS_ALONE : 0;
    if (!take_envelope(self, process, KIND_SPAN, &ahead, &event) ||
        !take_fields(import, &ahead, &fields))
        return false;
    if (details_in(&import->draft))
        return add_event(self, process, record, arguments);
    event.request = fields.request;
    return messages_add_marker(&self->messages, record, &event);
}

static bool take_record(void *context, const struct record *record)
{
    struct described *self = context;
    struct process *process = &output_of(self->translation.import, record->track)->process;
    struct arguments arguments = {0};

    if (self->messages.markers.count &&
        self->messages.markers.items[0].record.time_ns != record->time_ns &&
        !messages_flush(&self->messages))
        return false;
    if (record->kind == RECORD_FLOW && record->site == self->arrow_site && !record->ticket &&
        (record->tag == FLOW_START || record->tag == FLOW_END) && may_have_messages(self, record))
        return messages_add_arrow(&self->messages, record, &self->calls[record->track]);
    bool has_lists = record->site == self->lists_site && record_is_metadata(record);
    if (record->ticket &&
        (record->kind == RECORD_SLICE || record->kind == RECORD_INSTANT || has_lists) &&
        !(arguments.details = details_cache_get(&self->translation.cache, record->ticket)))
        return false;
    if (has_lists) {
        struct stated_fields fields = {0};

        return take_fields(self->translation.import, &arguments, &fields) &&
               add_lists(self, process, record, NULL, &fields);
    }
    step(&arguments);
    if ((record->site == self->sent_site || record->site == self->received_site) &&
        record->kind == RECORD_SLICE && record->end_ns == record->time_ns &&
        may_have_messages(self, record))
        return add_marker(self, process, record, &arguments);
    return add_event(self, process, record, &arguments);
}

/* NULL when memory runs out. */
static struct meaning *meanings_of_sites(const struct catalog *catalog)
{
    struct meaning *meanings = calloc(catalog->names.sites.count + 1, sizeof *meanings);

    for (size_t i = 1; meanings && i < catalog->names.sites.count; i++) {
        const struct site *site = &catalog->names.sites.items[i];

        meanings[i] = site->meaning.kind == KIND_UNSTATED
                          ? meaning_in_own_trace(site->name, site->category)
                          : site->meaning;
    }
    return meanings;
}

bool translate_described(struct import *import, const json_t *run)
{
    const struct catalog *catalog = &import->catalog;
    struct described self = {
        .meanings = meanings_of_sites(catalog),
        .calls = calloc(catalog->tracks.count + 1, sizeof *self.calls),
        .sent_site = catalog_find_site(catalog, "sent", "message"),
        .received_site = catalog_find_site(catalog, "received", "message"),
        .lists_site = catalog_find_site(catalog, LISTS_EVENT_NAME, ""),
        .arrow_site = catalog_find_site(catalog, "message", "mpi"),
        .bound_site = catalog_find_site(catalog, BOUND_FLOW_TEXTS),
    };
    bool translated = self.meanings && self.calls && add_described_ranks(import, run) &&
                      described_comms_start(&self.comms, import, run) &&
                      translation_start(&self.translation, import);

    self.messages.nesting = self.translation.nesting;
    self.messages.first_ns = import->totals.first_ns;
    translated = translated &&
                 drain_with_bound_flows(import, self.translation.nesting, take_record, &self) &&
                 messages_flush(&self.messages) && translation_finish(&self.translation);
    translation_free(&self.translation);
    described_comms_free(&self.comms);
    messages_free(&self.messages);
    map_free(&self.sites);
    free(self.meanings);
    free(self.calls);
    return translated;
}
