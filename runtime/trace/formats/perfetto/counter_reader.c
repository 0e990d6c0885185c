/* Turns the values of counter tracks into samples, and into the times of threads. */
#include "trace/formats/perfetto/decoder.h"

static double scaled_value(struct decoder *decoder, const struct known_track *track,
                           const struct field *given)
{
    double value =
        given->type == WIRE_FIXED64 ? field_double(given) : (double)(int64_t)given->value;

    value *= (double)MAX(track->multiplier, 1);
    if (!track->is_incremental)
        return value;
    uint64_t *total = map_insert(&decoder->sequence->counter_totals, track->uuid);

    if (decoder_check(decoder, total)) {
        value += field_double(&(struct field){.value = *total});
        memcpy(total, &value, sizeof value);
    }
    return value;
}

/* JSON titles a counter's track "<name> <key>", so the last word is taken for the key. */
bool read_counter(struct decoder *decoder, const struct known_track *track,
                  const struct field *value, struct import_event *event)
{
    const char *title = track->name ? track->name : "counter", *space = strrchr(title, ' ');
    const struct known_track *owner = owner_of_track(decoder, track);
    struct detail series = {space ? space + 1 : "value", DETAIL_INTEGER,
                            .integer = (int64_t)value->value};

    if (!value->number || !track->is_counter)
        return false;
    if (value->type == WIRE_FIXED64 || track->is_incremental || track->multiplier > 1) {
        series.type = DETAIL_REAL;
        series.real = scaled_value(decoder, track, value);
    }
    event->phase = 'C';
    event->name = set_text(decoder, &decoder->key,
                           (struct bytes){(const unsigned char *)title,
                                          space ? (size_t)(space - title) : strlen(title)});
    /* JSON has only the counters of processes, so an id keeps those of two threads apart. */
    if ((event->has_id = owner && owner->is_thread))
        event->id.number = owner->tid;
    return details_add(&decoder->details, &series);
}

static void read_extra_counter(struct decoder *decoder, uint64_t uuid, const struct field *value,
                               int64_t time_ns, int64_t *thread_time_ns)
{
    struct import_event sample = {.time_ns = time_ns};

    look_for_descriptor(decoder, uuid);
    struct known_track *track = track_of(decoder, uuid);

    if (!track || !track->is_counter)
        return;
    if (track->counter_type == COUNTS_THREAD_TIME) {
        double ns = scaled_value(decoder, track, value);

        *thread_time_ns = ns >= 0 && ns < 0x1p62 ? (int64_t)ns : UNKNOWN;
    } else if (track->counter_type == COUNTS_INSTRUCTIONS) {
        decoder->omissions |= 1U << OMITS_INSTRUCTIONS;
    } else {
        place_on_track(decoder, track, &sample);
        decoder->details.count = 0;
        if (!read_counter(decoder, track, value, &sample))
            return;
        sample.details = details_in(&decoder->details);
        decoder_emit(decoder, &sample);
    }
}

int64_t read_extra_counters(struct decoder *decoder, struct bytes event, int64_t time_ns)
{
    static const struct {
        uint32_t tracks, values;
        enum wire_type type;
    } lists[] = {{TRACK_EVENT_EXTRA_INTEGER_TRACK, TRACK_EVENT_EXTRA_INTEGER, WIRE_VARINT},
                 {TRACK_EVENT_EXTRA_REAL_TRACK, TRACK_EVENT_EXTRA_REAL, WIRE_FIXED64}};
    struct bytes defaults = {(const unsigned char *)decoder->sequence->event_defaults.items,
                             decoder->sequence->event_defaults.count};
    int64_t thread_time_ns = UNKNOWN;

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct repeated values = {event, lists[i].values, .type = lists[i].type};
        struct repeated tracks = {find_field(event, lists[i].tracks).number ? event : defaults,
                                  lists[i].tracks, .type = WIRE_VARINT};

        for (struct field value, track;
             take_repeated(&values, &value) && take_repeated(&tracks, &track);)
            read_extra_counter(decoder, track.value, &value, time_ns, &thread_time_ns);
    }
    return thread_time_ns;
}
