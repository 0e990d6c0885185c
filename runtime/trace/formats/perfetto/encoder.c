#include "trace/formats/perfetto/encoder.h"

#include "base/hash.h"
#include "trace/model/meaning_words.h"

static const char *const known_texts[FIRST_FREE_IID] = {
    [KEY_FUNCTION] = "function",
    [KEY_FILE] = "file",
    [KEY_LINE] = "line",
    [KEY_COMM] = "comm",
    [KEY_COMM_NAME] = "comm_name",
    [KEY_ROOT] = "root",
    [KEY_PEER] = "peer",
    [KEY_TAG] = "tag",
    [KEY_LEVEL] = LEVEL_KEY,
    [KEY_EXCLUSIVE] = EXCLUSIVE_KEY,
    [KEY_BYTES] = "bytes",
    [KEY_COLLECTIVE] = "collective",
    [KEY_UNFINISHED] = "unfinished",
    [KEY_CLIPPED] = "clipped",
    [KEY_ESTIMATED] = "estimated",
    [KEY_UNCERTAIN_ORDER] = "uncertain_order",
    [KEY_ERROR] = "error",
    [KEY_FAILED_CALLS] = "failed_calls",
    [KEY_OBSERVED_NS] = "observed_ns",
    [KEY_MEANING] = MEANING_KEY,
    [KEY_REQUEST] = REQUEST_KEY,
    [KEY_STARTS] = "starts",
    [KEY_COMPLETES] = "completes",
    [KEY_PARTNERS] = "partners",
    [KEY_OFF_CPU] = "off_cpu",
    [NAME_SENT] = "sent",
    [NAME_RECEIVED] = "received",
    [NAME_MESSAGE] = "message",
    [NAME_LISTS] = LISTS_EVENT_NAME,
    [CATEGORY_MESSAGE] = "message",
    [CATEGORY_MPI] = "mpi",
};

struct encoder *encoder_acquire(struct packer *packer)
{
    if (!packer->shared)
        packer->shared = calloc(1, sizeof(struct encoder));
    struct encoder *encoder = packer->shared;

    if (encoder) {
        encoder->packer = packer;
        encoder->users++;
    }
    return encoder;
}

void encoder_release(struct encoder *encoder)
{
    encoder->stream = NULL;
    if (--encoder->users)
        return;
    encoder->packer->shared = NULL;
    map_free(&encoder->defined);
    ARRAY_FREE(encoder->draft);
    free(encoder);
}

static char *put_entry(char *at, unsigned table, uint64_t iid, const char *text)
{
    char *entry = open_message(at, table);

    return close_message(entry, put_text(put_number(entry, ENTRY_IID, iid), ENTRY_TEXT, text));
}

static char *put_known_texts(char *at)
{
    char *interned = at = open_message(at, PACKET_INTERNED);

    for (unsigned iid = 1; iid < FIRST_FREE_IID; iid++)
        at = put_entry(at,
                       iid < NAME_SENT          ? INTERNED_KEY
                       : iid < CATEGORY_MESSAGE ? INTERNED_NAME
                                                : INTERNED_CATEGORY,
                       iid, known_texts[iid]);
    return close_message(interned, at);
}

static char *put_defaults(char *at, const struct stream *stream)
{
    char *defaults = open_message(at, PACKET_DEFAULTS);

    at = put_number(defaults, DEFAULTS_CLOCK, SEQUENCE_CLOCK);
    if (stream->setup.process->threads.count) {
        char *event = open_message(at, DEFAULTS_TRACK_EVENT);

        at = close_message(event, put_number(event, TRACK_EVENT_TRACK, stream->tracks[0].uuid));
    }
    return close_message(defaults, at);
}

static char *put_reading(char *at, unsigned clock, uint64_t time_ns)
{
    char *reading = open_message(at, SNAPSHOT_CLOCK);

    at = put_number(put_number(reading, READING_CLOCK, clock), READING_TIMESTAMP, time_ns);
    if (clock == SEQUENCE_CLOCK)
        at = put_number(at, READING_IS_INCREMENTAL, true);
    return close_message(reading, at);
}

/* Says that `clock` read `time_ns` at time 0. */
static char *put_snapshot(char *at, unsigned clock, uint64_t time_ns)
{
    char *snapshot = open_message(at, PACKET_CLOCK_SNAPSHOT);

    return close_message(snapshot,
                         put_reading(put_reading(snapshot, BOOT_CLOCK, 0), clock, time_ns));
}

void stretch_start(struct stream *stream)
{
    struct encoder *encoder = stream->encoder;

    if (packer_is_full(encoder->packer))
        packer_flush(encoder->packer);
    encoder->stream = stream;
    encoder->stretch++;
    encoder->time_ns = 0;
    encoder->next_iid = FIRST_FREE_IID;
    map_free(&encoder->defined);

    char *packet = open_packet(stream, (size_t)32 * FIRST_FREE_IID);
    if (!packet)
        return;
    char *at = put_number(packet, PACKET_SEQUENCE, stream->sequence);
    at = put_number(put_number(at, PACKET_FLAGS, FLAG_STATE_CLEARED), PACKET_OWN_VERSION,
                    OWN_VERSION);
    at = put_number(at, PACKET_OWN_STRETCH, ++stream->stretches);
    close_packet(stream, packet,
                 put_snapshot(put_known_texts(put_defaults(at, stream)), SEQUENCE_CLOCK, 0));
}

void write_wall_clock(struct stream *stream)
{
    char *packet = stream->setup.unix_time_ns > 0 ? open_packet(stream, 0) : NULL;

    if (packet)
        close_packet(stream, packet,
                     put_snapshot(put_sequence(packet, stream), WALL_CLOCK,
                                  (uint64_t)stream->setup.unix_time_ns));
}

uint64_t intern(struct stream *stream, unsigned table, const char *text)
{
    struct encoder *encoder = stream->encoder;
    size_t length = strlen(text);
    uint64_t *iid =
        map_insert(&encoder->defined, hash_add_bytes((uint64_t)table << 32, text, length));

    encoder->failed |= !iid;
    if (!iid || *iid)
        return iid ? *iid : 0;
    *iid = encoder->next_iid++;
    char *packet = open_packet(stream, TEXT_FIELD_SIZE(length));
    if (packet) {
        char *interned = open_message(put_sequence(packet, stream), PACKET_INTERNED);

        close_packet(stream, packet,
                     close_message(interned, put_entry(interned, table, *iid, text)));
    }
    return *iid;
}

bool stretch_adds_track(struct encoder *encoder, uint64_t uuid)
{
    uint64_t *uses = map_insert(&encoder->defined, uuid);

    encoder->failed |= !uses;
    return uses && !(*uses)++;
}
