/* Turns track descriptors into the "M" events that name processes and threads. */
#include "trace/formats/perfetto/decoder.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>

static struct known_track *look_up(const struct decoder *decoder, const struct map *map,
                                   uint64_t key)
{
    const uint64_t *number = map_find(map, key);

    return number && *number ? &decoder->tracks.items[*number - 1] : NULL;
}

struct known_track *track_of(struct decoder *decoder, uint64_t uuid)
{
    uint64_t *number = map_insert(&decoder->track_of_uuid, uuid);

    if (number && !*number && ARRAY_PUSH(decoder->tracks, (struct known_track){.uuid = uuid}))
        *number = decoder->tracks.count;
    return decoder_check(decoder, number && *number) ? &decoder->tracks.items[*number - 1] : NULL;
}

const struct known_track *owner_of_track(const struct decoder *decoder,
                                         const struct known_track *track)
{
    for (int i = 0; track && !track->is_process && !track->is_thread; i++)
        track = track->parent && i < ANCESTOR_LIMIT
                    ? look_up(decoder, &decoder->track_of_uuid, track->parent)
                    : NULL;
    return track;
}

static struct import_id pid_of(const struct decoder *decoder, const struct known_track *track)
{
    if (!(track = owner_of_track(decoder, track)))
        return (struct import_id){0};
    const struct known_track *process =
        look_up(decoder, &decoder->process_of_pid, (uint64_t)track->pid);

    return process && process->pid_text ? (struct import_id){0, process->pid_text}
                                        : (struct import_id){track->pid, NULL};
}

static void emit_metadata(struct decoder *decoder, struct import_event event, const char *name,
                          const struct detail *arguments, size_t count)
{
    decoder->details.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!details_add(&decoder->details, &arguments[i]))
            return;
    decoder_emit(decoder, &(struct import_event){.phase = 'M',
                                                 .name = name,
                                                 .pid = event.pid,
                                                 .tid = event.tid,
                                                 .details = details_in(&decoder->details)});
}

static struct detail string_detail(const char *key, const char *text)
{
    return (struct detail){key, DETAIL_STRING, .text = text, .length = strlen(text)};
}

static const struct detail is_track = {"track", DETAIL_BOOL, .integer = true};

void place_on_track(struct decoder *decoder, struct known_track *track, struct import_event *event)
{
    event->pid = pid_of(decoder, track);
    event->tid = (struct import_id){track->is_thread ? track->tid : track->pid, NULL};
    if (track->is_thread || track->is_counter || (track->is_process && decoder->sequence->stretch))
        return;
    /* JSON has only threads, so any other track of slices becomes one. */
    snprintf(decoder->tid_text, sizeof decoder->tid_text, "track %" PRIx64, track->uuid);
    event->tid = (struct import_id){0, decoder->tid_text};
    if (!track->is_named) {
        struct detail arguments[] = {string_detail("name", track->name ? track->name : "track"),
                                     is_track};

        emit_metadata(decoder, *event, "thread_name", arguments, COUNT_OF(arguments));
    }
    track->is_named = true;
}

static void replace_text(struct decoder *decoder, char **text, struct bytes bytes)
{
    if (!bytes.at)
        return;
    free(*text);
    decoder_check(decoder, (*text = strdup(set_text(decoder, &decoder->value, bytes))));
}

static void emit_sort_index(struct decoder *decoder, struct import_event place, const char *name,
                            struct bytes descriptor)
{
    struct field rank = find_field(descriptor, TRACK_ORDER_RANK);

    if (rank.number)
        emit_metadata(
            decoder, place, name,
            &(struct detail){"sort_index", DETAIL_INTEGER, .integer = (int64_t)rank.value}, 1);
}

static void read_process(struct decoder *decoder, struct known_track *track, struct bytes packet,
                         struct bytes descriptor, struct bytes process)
{
    struct field name = find_field(process, PROCESS_NAME);
    struct detail detail;

    track->pid = (int32_t)find_field(process, PROCESS_PID).value;
    replace_text(decoder, &track->pid_text, find_field(packet, PACKET_OWN_PID_TEXT).content);
    uint64_t *number = map_insert(&decoder->process_of_pid, (uint64_t)track->pid);
    if (decoder_check(decoder, number))
        *number = (uint64_t)(track - decoder->tracks.items) + 1;

    struct import_event place = {.pid = pid_of(decoder, track)};
    if (name.number) {
        detail = string_detail("name", set_text(decoder, &decoder->value, name.content));
        emit_metadata(decoder, place, "process_name", &detail, 1);
    }
    detail.text = NULL;
    decoder->value.count = 0;
    for (struct field label; take_field(&process, &label);) {
        if (label.number != PROCESS_LABELS)
            continue;
        if (detail.text)
            append_text(decoder, &decoder->value, (struct bytes){(const unsigned char *)",", 1});
        detail = string_detail("labels", append_text(decoder, &decoder->value, label.content));
    }
    if (detail.text)
        emit_metadata(decoder, place, "process_labels", &detail, 1);
    emit_sort_index(decoder, place, "process_sort_index", descriptor);
}

static void read_thread(struct decoder *decoder, struct known_track *track, struct bytes packet,
                        struct bytes descriptor, struct bytes thread)
{
    struct field system_tid = find_field(packet, PACKET_OWN_SYSTEM_TID);
    struct import_event place = {0};

    track->pid = (int32_t)find_field(thread, THREAD_PID).value;
    track->tid = (int64_t)find_field(thread, THREAD_TID).value;
    replace_text(decoder, &track->name, find_field(thread, THREAD_NAME).content);
    place_on_track(decoder, track, &place);
    if (track->name) {
        struct field role = find_field(packet, PACKET_OWN_ROLE);
        struct detail arguments[3] = {string_detail("name", track->name)};
        size_t count = 1;

        if (system_tid.number)
            arguments[count++] =
                (struct detail){"system_tid", DETAIL_INTEGER, .integer = (int64_t)system_tid.value};
        else if (find_field(packet, PACKET_OWN_IS_TRACK).value)
            arguments[count++] = is_track;
        if (role.content.at)
            arguments[count++] =
                string_detail("role", set_text(decoder, &decoder->value, role.content));
        emit_metadata(decoder, place, "thread_name", arguments, count);
    }
    emit_sort_index(decoder, place, "thread_sort_index", descriptor);
}

void read_track(struct decoder *decoder, struct bytes packet, struct bytes descriptor)
{
    struct field counter = find_field(descriptor, TRACK_COUNTER);

    /* Our counters are read from their own events. */
    if (counter.number && decoder->sequence->stretch)
        return;
    struct known_track *track = track_of(decoder, find_field(descriptor, TRACK_UUID).value);
    uint64_t hash = hash_add_bytes(0, descriptor.at, descriptor.size);

    if (!track || track->descriptor_hash == hash)
        return;
    track->descriptor_hash = hash;
    track->parent = find_field(descriptor, TRACK_PARENT).value;
    replace_text(decoder, &track->name, find_field(descriptor, TRACK_STATIC_NAME).content);
    replace_text(decoder, &track->name, find_field(descriptor, TRACK_NAME).content);
    track->is_thread = find_field(descriptor, TRACK_OF_THREAD).number;
    track->is_process = !track->is_thread && find_field(descriptor, TRACK_PROCESS).number;
    track->is_counter = counter.number;
    track->counter_type = find_field(counter.content, COUNTER_TYPE).value;
    track->is_incremental = find_field(counter.content, COUNTER_IS_INCREMENTAL).value;
    track->multiplier = (int64_t)find_field(counter.content, COUNTER_MULTIPLIER).value;
    if (track->is_thread)
        read_thread(decoder, track, packet, descriptor,
                    find_field(descriptor, TRACK_OF_THREAD).content);
    else if (track->is_process)
        read_process(decoder, track, packet, descriptor,
                     find_field(descriptor, TRACK_PROCESS).content);
}

void read_old_descriptor(struct decoder *decoder, const struct field *descriptor)
{
    struct bytes content = descriptor->content, none = {0};
    bool is_thread = descriptor->number == PACKET_OLD_THREAD;
    uint64_t uuid = hash_add(hash_add(descriptor->number, find_field(content, THREAD_PID).value),
                             is_thread ? find_field(content, THREAD_TID).value : 0);
    struct known_track *track = track_of(decoder, uuid);

    if (!track)
        return;
    track->descriptor_hash = uuid;
    track->is_thread = is_thread;
    track->is_process = !is_thread;
    if (is_thread) {
        read_thread(decoder, track, none, none, content);
        follow_thread(decoder, uuid, content);
    } else {
        read_process(decoder, track, none, none, content);
    }
}

void end_open_slices(struct decoder *decoder, uint64_t sequence)
{
    for (size_t i = 0; i < decoder->sequence->entered_tracks.count; i++) {
        struct known_track *track =
            &decoder->tracks.items[decoder->sequence->entered_tracks.items[i]];

        track->is_listed &= track->sequence != sequence;
        for (; track->sequence == sequence && track->depth; track->depth--) {
            struct import_event end = {.phase = 'E', .time_ns = track->latest_ns};

            place_on_track(decoder, track, &end);
            decoder->details.count = 0;
            decoder_check(
                decoder, details_add(&decoder->details,
                                     &(struct detail){"unfinished", DETAIL_BOOL, .integer = true}));
            end.details = details_in(&decoder->details);
            decoder_emit(decoder, &end);
        }
    }
    decoder->sequence->entered_tracks.count = 0;
}
