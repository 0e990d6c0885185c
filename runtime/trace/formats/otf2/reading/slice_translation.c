#include "trace/formats/otf2/reading/slice_translation.h"

#include "trace/formats/otf2/reading/call_translation.h"

#include <string.h>

static void add_measurement(struct translation *translation, uint32_t site, int64_t from_ns,
                            struct event end)
{
    struct event begin = event_at(from_ns, end.thread, EVENT_BEGIN);

    begin.site = end.site = site;
    begin.flags = end.flags;
    begin.thread_time_ns = UNKNOWN;
    event_file_add(translation->file, begin, NULL);
    event_file_add(translation->file, end, NULL);
}

void move_to_record(struct translation *translation, uint32_t index, int64_t time_ns)
{
    struct translated_thread *thread = translation->thread = &translation->threads[index];
    struct rank_findings *findings = &translation->findings;

    translation->thread_index = index;
    findings->first_ns = MIN(findings->first_ns, time_ns);
    translation->time_ns = findings->last_ns = MAX(findings->last_ns, time_ns);
    /* The record for which the buffer lacked room comes after the flush, but has an earlier time.
     */
    if (UNLIKELY(thread->flush_to_ns > thread->flush_from_ns) && time_ns >= thread->flush_to_ns) {
        add_measurement(translation,
                        site_of_measurement(translation, "trace buffer flush", (struct meaning){0}),
                        MAX(thread->flush_from_ns, thread->last_ns),
                        event_at(thread->flush_to_ns, index, EVENT_END));
        thread->flush_to_ns = thread->flush_from_ns;
    }
    thread->last_ns = translation->time_ns;
}

void translate_flush(struct translation *translation, int64_t end_ns)
{
    translation->findings.flushes++;
    translation->thread->flush_from_ns = translation->time_ns;
    translation->thread->flush_to_ns = end_ns;
}

/* The analysis leaves out a pause as it does one of MPI_Pcontrol. */
void translate_switch(struct translation *translation, bool is_on)
{
    struct event end = event_now(translation, EVENT_END);

    if (translation->thread->open_calls || !process_calls(translation->process, LIBRARY_MPI)) {
        translation->findings.has_unshown_pause |= !is_on && translation->thread->open_calls;
        return;
    }
    end.tag = is_on;
    end.flags = EVENT_IS_MPI_TIME;
    add_measurement(translation,
                    site_of_measurement(translation, is_on ? "measurement on" : "measurement off",
                                        (struct meaning){KIND_CONTROL, LIBRARY_MPI, 0}),
                    end.time_ns, end);
}

void translate_enter(struct translation *translation, OTF2_RegionRef reference,
                     const OTF2_AttributeList *attributes)
{
    struct translated_thread *thread = translation->thread;
    struct event begin = event_now(translation, EVENT_BEGIN);
    struct open_region region = {.region = reference};
    struct record_extras extras;

    read_attributes(translation->definitions, attributes, &extras, &region.arguments);
    begin.site = site_of_region(translation, reference, &extras);
    begin.thread_time_ns = UNKNOWN;
    begin.flow = (uint64_t)extra_number(&extras, EXTRA_ASYNC_ID, 0);
    region.meaning = process_meaning(translation->process, begin.site);
    if (library_runs_on_threads(region.meaning.library) && !thread->open_calls++ &&
        region.meaning.kind != KIND_INIT && region.meaning.kind != KIND_FINALIZE)
        begin.flags = EVENT_IS_MPI_TIME;
    region.begin = add_event(translation, begin, NULL);
    need_memory(ARRAY_PUSH(thread->open, region));
}

/* The begin stands for all of it, and the end only keeps its place, in case it was a probe that
 * turns out to have found something. */
static void make_failed_polls(struct translation *translation, const struct open_region *call,
                              struct filed_event end, const struct record_extras *extras)
{
    struct filed_event polls = call->begin;

    polls.event.kind = EVENT_POLLS;
    polls.event.flags = end.event.flags & REMARK_FLAGS;
    polls.event.estimated_ns = end.event.time_ns - polls.event.time_ns;
    polls.event.observed_ns =
        MAX(extra_number(extras, EXTRA_OBSERVED_NS, polls.event.estimated_ns), 0);
    polls.event.calls = (uint64_t)extra_number(extras, EXTRA_FAILED_POLLS, 1);
    end.event.kind = EVENT_PLACEHOLDER;
    end.event.comm = 0;
    event_file_amend(translation->file, &polls);
    event_file_amend(translation->file, &end);
}

static void make_instant(struct translation *translation, struct filed_event begin,
                         struct event *end, int64_t scope)
{
    begin.event.kind = EVENT_PLACEHOLDER;
    event_file_amend(translation->file, &begin);
    end->kind = EVENT_INSTANT;
    end->tag = scope == 'g' ? 'g' : scope == 'p' ? 'p' : 't';
    end->flags &= REMARK_FLAGS;
}

static bool is_failed_poll(const struct translation *translation, const struct open_region *call,
                           const struct event *end, const struct record_extras *extras)
{
    if (call->has_content)
        return false;
    return translation->definitions->is_ours
               ? has_extra(extras, EXTRA_FAILED_POLLS)
               : call->meaning.kind == KIND_POLL && end->flags == EVENT_IS_MPI_TIME;
}

static void close_region(struct translation *translation, const OTF2_AttributeList *attributes,
                         uint16_t flags)
{
    struct translated_thread *thread = translation->thread;
    struct open_region *region = innermost_region(translation);
    struct event end = event_now(translation, EVENT_END);
    struct record_extras extras;

    read_attributes(translation->definitions, attributes, &extras, &region->arguments);
    end.site = region->begin.event.site;
    end.flow = region->begin.event.flow;
    end.flags = (uint16_t)(flags | region->begin.event.flags |
                           (extra_number(&extras, EXTRA_FLAGS, 0) & REMARK_FLAGS));
    if (has_extra(&extras, EXTRA_INSTANT))
        make_instant(translation, region->begin, &end, extras.values[EXTRA_INSTANT].int64);
    else if (!end.flow)
        describe_call(translation, &extras, &end);
    struct filed_event filed =
        event_file_add(translation->file, end, details_in(&region->arguments));

    if (is_failed_poll(translation, region, &end, &extras))
        make_failed_polls(translation, region, filed, &extras);
    remember_call(translation, region, &filed);

    translation->findings.has_unfinished_call |= flags && end.flags & EVENT_IS_MPI_TIME;
    if (end.flags & EVENT_IS_MPI_TIME)
        translation->findings.mpi_ns += end.time_ns - region->begin.event.time_ns;
    thread->has_finalized |= region->meaning.kind == KIND_FINALIZE;
    thread->open_calls -= library_runs_on_threads(region->meaning.library);
    ARRAY_FREE(region->arguments);
    thread->open.count--;
}

void translate_leave(struct translation *translation, OTF2_RegionRef region,
                     const OTF2_AttributeList *attributes)
{
    const struct translated_thread *thread = translation->thread;
    size_t depth = thread->open.count;

    while (depth && thread->open.items[depth - 1].region != region)
        depth--;
    /* EZTrace leaves a thread's extent within its own ending. */
    translation->findings.stray_leaves +=
        depth ? depth != thread->open.count &&
                    innermost_region(translation)->meaning.kind != KIND_FINALIZE
              : !thread->has_finalized;
    if (!depth)
        return;
    while (thread->open.count > depth)
        close_region(translation, NULL, 0);
    close_region(translation, attributes, 0);
}

static void add_value(struct translation *translation, const char *series,
                      const struct member_definition *member, OTF2_Type type,
                      OTF2_MetricValue given)
{
    OTF2_AttributeValue value = {.uint64 = given.unsigned_int};

    if (member->scale != 1) {
        value.float64 = member->scale * (type == OTF2_TYPE_DOUBLE  ? given.floating_point
                                         : type == OTF2_TYPE_INT64 ? (double)given.signed_int
                                                                   : (double)given.unsigned_int);
        type = OTF2_TYPE_DOUBLE;
    }
    add_typed_detail(translation->definitions, &translation->details, series, type, value);
}

/* Each member is a counter, but the members of a metric of ours are the series of one. */
void translate_metric(struct translation *translation, OTF2_MetricRef reference, uint8_t count,
                      const OTF2_Type *types, const OTF2_MetricValue *values)
{
    const struct archive_definitions *definitions = translation->definitions;
    const struct metric_definition *metric = definition_of(&definitions->metrics, reference);
    struct event counter = event_now(translation, EVENT_COUNTER);

    if (metric && metric->instance_of != OTF2_UNDEFINED_METRIC)
        metric = definition_of(&definitions->metrics, metric->instance_of);
    for (size_t i = 0; i < count; i++) {
        const struct member_definition *member =
            metric && i < metric->count ? definition_of(&definitions->members, metric->members[i])
                                        : NULL;

        if (!member) {
            translation->process->dropped++;
            continue;
        }
        const char *series = definitions->is_ours ? string_of(definitions, member->unit) : "value";

        add_value(translation, series, member, types[i], values[i]);
        if (definitions->is_ours && i + 1 < count)
            continue;
        counter.site = site_of_metric(translation, metric->members[i],
                                      definitions->is_ours && count > 1 ? strlen(series) + 1 : 0);
        add_event(translation, counter, details_in(&translation->details));
        translation->details.count = 0;
    }
}

void finish_translating(struct translation *translation)
{
    for (uint32_t i = 0; i < translation->process->threads.count; i++) {
        struct translated_thread *thread = &translation->threads[i];

        if (thread->open.count)
            move_to_record(translation, i, translation->findings.last_ns);
        while (thread->open.count)
            close_region(translation, NULL, EVENT_UNFINISHED);
        ARRAY_FREE(thread->open);
    }
    for (size_t i = 0; i < translation->requests.count; i++)
        translation->findings.unnamed_messages += is_open_receive(&translation->requests.items[i]);
    free(translation->threads);
    map_free(&translation->sites);
    map_free(&translation->comms);
    map_free(&translation->groups);
    map_free(&translation->request_slots);
    ARRAY_FREE(translation->requests);
    ARRAY_FREE(translation->free_slots);
    ARRAY_FREE(translation->details);
}
