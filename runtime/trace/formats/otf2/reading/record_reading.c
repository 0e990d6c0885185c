#include "trace/formats/otf2/reading/record_reading.h"

#include "base/files.h"
#include "base/utf8.h"
#include "trace/formats/otf2/reading/archive_opening.h"
#include "trace/formats/otf2/reading/call_translation.h"
#include "trace/formats/otf2/reading/slice_translation.h"

#include <inttypes.h>
#include <stdio.h>

/* 73 years. */
#define TIME_LIMIT_NS 0x1p61L

static int64_t ns_of(const struct translation *translation, OTF2_TimeStamp ticks)
{
    const struct archive_definitions *definitions = translation->definitions;
    long double ns = (long double)(int64_t)(ticks - definitions->zero_ticks) * 1e9L /
                     (long double)definitions->ticks_per_second;

    if (ns <= -TIME_LIMIT_NS || ns >= TIME_LIMIT_NS)
        give_up("the archive is damaged: a time of rank %d lies over 73 years from its start",
                translation->process->rank);
    return (int64_t)(ns + (ns < 0 ? -0.5L : 0.5L));
}

static struct translation *at_record(void *context, OTF2_LocationRef reference,
                                     OTF2_TimeStamp ticks)
{
    struct translation *translation = context;
    const struct location_definition *location =
        definition_of(&translation->definitions->locations, reference);

    move_to_record(translation, location->thread, ns_of(translation, ticks));
    return translation;
}

/* libotf2 dictates the parameters of its callbacks, and all start with these. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
#define RECORD \
    OTF2_LocationRef location, OTF2_TimeStamp ticks, void *context, OTF2_AttributeList *attributes
#define TRANSLATION at_record(context, location, ticks)
#define DEFINED(table, reference) \
    definition_of(&((struct translation *)context)->definitions->table, reference)

static OTF2_CallbackCode take_enter(RECORD, OTF2_RegionRef region)
{
    translate_enter(TRANSLATION, region, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_leave(RECORD, OTF2_RegionRef region)
{
    translate_leave(TRANSLATION, region, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_context_enter(RECORD, OTF2_CallingContextRef reference,
                                            uint32_t distance)
{
    const struct context_definition *entered = DEFINED(contexts, reference);

    translate_enter(TRANSLATION, entered ? entered->region : OTF2_UNDEFINED_REGION, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_context_leave(RECORD, OTF2_CallingContextRef reference)
{
    const struct context_definition *left = DEFINED(contexts, reference);

    translate_leave(TRANSLATION, left ? left->region : OTF2_UNDEFINED_REGION, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_sample(RECORD, OTF2_CallingContextRef reference, uint32_t distance,
                                     OTF2_InterruptGeneratorRef generator)
{
    TRANSLATION->findings.samples++;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_send(RECORD, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                   uint64_t bytes)
{
    translate_send(TRANSLATION, &(struct message_record){DEFINED(comms, comm), peer, tag, bytes,
                                                         NULL, attributes});
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_isend(RECORD, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                    uint64_t bytes, uint64_t request)
{
    translate_send(TRANSLATION, &(struct message_record){DEFINED(comms, comm), peer, tag, bytes,
                                                         &request, attributes});
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_receive(RECORD, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                      uint64_t bytes)
{
    translate_receive(TRANSLATION, &(struct message_record){DEFINED(comms, comm), peer, tag, bytes,
                                                            NULL, attributes});
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_ireceive(RECORD, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                       uint64_t bytes, uint64_t request)
{
    translate_receive(TRANSLATION, &(struct message_record){DEFINED(comms, comm), peer, tag, bytes,
                                                            &request, attributes});
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_start(RECORD, uint64_t request)
{
    translate_start(TRANSLATION, request);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_completion(RECORD, uint64_t request)
{
    translate_completion(TRANSLATION, request);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_test(RECORD, uint64_t request)
{
    translate_test(TRANSLATION, request, attributes);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_collective_begin(RECORD)
{
    translate_collective_begin(TRANSLATION);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_collective_end(RECORD, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                             uint32_t root, uint64_t sent, uint64_t received)
{
    translate_collective_end(TRANSLATION, &(struct collective_part){DEFINED(comms, comm), operation,
                                                                    root, sent, received});
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_collective_completion(RECORD, OTF2_CollectiveOp operation,
                                                    OTF2_CommRef comm, uint32_t root, uint64_t sent,
                                                    uint64_t received, uint64_t request)
{
    struct translation *translation = TRANSLATION;
    struct record_extras extras;

    read_attributes(translation->definitions, attributes, &extras, NULL);
    translate_collective_completion(
        translation, request,
        &(struct collective_part){DEFINED(comms, comm), operation, root, sent, received},
        (uint64_t)extra_number(&extras, EXTRA_ORDINAL, 0));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_window_collective(RECORD, OTF2_CollectiveOp operation,
                                                OTF2_RmaSyncLevel level, OTF2_RmaWinRef window,
                                                uint32_t root, uint64_t sent, uint64_t received)
{
    translate_collective_end(
        TRANSLATION,
        &(struct collective_part){DEFINED(windows, window), operation, root, sent, received});
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_access(RECORD, OTF2_RmaWinRef window, uint32_t target, uint64_t bytes,
                                     uint64_t id)
{
    translate_access(TRANSLATION, &(struct message_record){DEFINED(windows, window), target,
                                                           UINT32_MAX, bytes, NULL, attributes});
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_atomic_access(RECORD, OTF2_RmaWinRef window, uint32_t target,
                                            OTF2_RmaAtomicType type, uint64_t sent,
                                            uint64_t received, uint64_t id)
{
    return take_access(location, ticks, context, attributes, window, target, sent ?: received, id);
}

static OTF2_CallbackCode take_metric(RECORD, OTF2_MetricRef metric, uint8_t count,
                                     const OTF2_Type *types, const OTF2_MetricValue *values)
{
    translate_metric(TRANSLATION, metric, count, types, values);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_flush(RECORD, OTF2_TimeStamp end_ticks)
{
    translate_flush(TRANSLATION, ns_of(context, end_ticks));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_switch(RECORD, OTF2_MeasurementMode mode)
{
    translate_switch(TRANSLATION, mode == OTF2_MEASUREMENT_ON);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode take_program(RECORD, OTF2_StringRef name, uint32_t count,
                                      const OTF2_StringRef *arguments)
{
    struct translation *translation = TRANSLATION;
    struct process *process = translation->process;
    struct record_extras extras;

    utf8_copy(process->program, sizeof process->program,
              path_file_name(string_of(translation->definitions, name)));
    read_attributes(translation->definitions, attributes, &extras, &translation->details);
    process->system_id = process->threads.items[translation->thread_index].system_id =
        (int32_t)details_integer(details_in(&translation->details), "ProcessId", 0);
    translation->details.count = 0;
    return OTF2_CALLBACK_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)

static void register_callbacks(OTF2_Reader *archive, OTF2_GlobalEvtReader *reader, void *context)
{
    OTF2_GlobalEvtReaderCallbacks *callbacks = OTF2_GlobalEvtReaderCallbacks_New();

    need_memory(callbacks);
#define TAKE(record, callback) \
    OTF2_GlobalEvtReaderCallbacks_Set##record##Callback(callbacks, callback)
    TAKE(Enter, take_enter);
    TAKE(Leave, take_leave);
    TAKE(CallingContextEnter, take_context_enter);
    TAKE(CallingContextLeave, take_context_leave);
    TAKE(CallingContextSample, take_sample);
    TAKE(MpiSend, take_send);
    TAKE(MpiIsend, take_isend);
    TAKE(MpiIsendComplete, take_completion);
    TAKE(MpiRecv, take_receive);
    TAKE(MpiIrecvRequest, take_start);
    TAKE(MpiIrecv, take_ireceive);
    TAKE(MpiRequestTest, take_test);
    TAKE(MpiRequestCancelled, take_completion);
    TAKE(MpiCollectiveBegin, take_collective_begin);
    TAKE(MpiCollectiveEnd, take_collective_end);
    TAKE(NonBlockingCollectiveRequest, take_start);
    TAKE(NonBlockingCollectiveComplete, take_collective_completion);
    TAKE(RmaCollectiveEnd, take_window_collective);
    TAKE(RmaPut, take_access);
    TAKE(RmaGet, take_access);
    TAKE(RmaAtomic, take_atomic_access);
    TAKE(Metric, take_metric);
    TAKE(BufferFlush, take_flush);
    TAKE(MeasurementOnOff, take_switch);
    TAKE(ProgramBegin, take_program);
    need_success(OTF2_Reader_RegisterGlobalEvtCallbacks(archive, reader, callbacks, context));
    OTF2_GlobalEvtReaderCallbacks_Delete(callbacks);
}

static void read_local_definitions(const struct translation *translation, OTF2_Reader *archive,
                                   OTF2_LocationRef location)
{
    char path[PATH_MAX], contents[64];
    uint64_t count = 0;

    location_path(&translation->definitions->paths, location, "def", path);
    snprintf(contents, sizeof contents, "the local definitions of rank %d",
             translation->process->rank);
    uint64_t size = need_whole_file(path, contents);

    worker_expect("%s is damaged", path);
    OTF2_DefReader *reader = OTF2_Reader_GetDefReader(archive, location);

    need_success(OTF2_Reader_ReadLocalDefinitions(archive, reader, size, &count));
    need_success(count < size ? OTF2_Reader_CloseDefReader(archive, reader)
                              : OTF2_ERROR_INVALID_DATA);
}

void read_records(struct translation *translation, bool needs_local_definitions)
{
    const struct archive_paths *paths = &translation->definitions->paths;
    const struct archive_rank *rank = translation->rank;
    OTF2_Reader *archive = archive_open(paths);
    char path[PATH_MAX], contents[64];
    uint64_t size = 0, stated = 0, count = 0;

    snprintf(contents, sizeof contents, "events of rank %d", translation->process->rank);
    for (size_t i = 0; i < rank->threads.count; i++)
        need_success(OTF2_Reader_SelectLocation(archive, rank->threads.items[i]->reference));
    need_success(OTF2_Reader_OpenDefFiles(archive));
    need_success(OTF2_Reader_OpenEvtFiles(archive));
    for (size_t i = rank->threads.count; i--;) {
        const struct location_definition *location = rank->threads.items[i];

        location_path(paths, location->reference, "evt", path);
        size += need_whole_file(path, contents);
        stated += location->event_count;
        if (needs_local_definitions)
            read_local_definitions(translation, archive, location->reference);
        worker_expect("%s is damaged", path);
        need_memory(OTF2_Reader_GetEvtReader(archive, location->reference));
    }
    const char *others =
        rank->threads.count > 1 ? ", or the file of another thread of its rank," : "";

    worker_expect("%s%s is damaged", path, others);
    OTF2_GlobalEvtReader *reader = OTF2_Reader_GetGlobalEvtReader(archive);

    register_callbacks(archive, reader, translation);
    need_success(OTF2_Reader_ReadGlobalEvents(archive, reader, size, &count));
    if (count == size || count < stated)
        give_up("%s%s is damaged: the definitions count %" PRIu64 " events, which it does not hold",
                path, others, stated);
    need_success(OTF2_Reader_Close(archive));
    worker_expect("%s", "");
}
