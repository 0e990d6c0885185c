/* Finds the descriptors of tracks that stand after their first events. */
#include "trace/formats/perfetto/decoder.h"
#include "trace/formats/perfetto/packet_source.h"

#include <errno.h>
#include <unistd.h>

/* NULL unless it has had a descriptor. */
static const struct known_track *described_track(const struct decoder *decoder, uint64_t uuid)
{
    const uint64_t *number = map_find(&decoder->track_of_uuid, uuid);
    const struct known_track *track =
        number && *number ? &decoder->tracks.items[*number - 1] : NULL;

    return track && track->descriptor_hash ? track : NULL;
}

static bool lacks_descriptor(const struct decoder *decoder, uint64_t uuid)
{
    for (int i = 0; uuid && i < ANCESTOR_LIMIT; i++) {
        const struct known_track *track = described_track(decoder, uuid);

        if (!track)
            return true;
        uuid = track->is_thread || track->is_process ? 0 : track->parent;
    }
    return false;
}

/* Damage is left for the reading itself to find. */
static void read_new_descriptors(struct decoder *decoder)
{
    struct packet_source packets = {.source.fd = decoder->fd};
    enum packet_result result;
    struct bytes packet;

    while (!decoder->out_of_memory && !decoder->is_stopped &&
           (result = packet_source_next(&packets, &packet)) != PACKET_NONE_LEFT) {
        struct bytes descriptor =
            result == PACKET_FOUND ? find_field(packet, PACKET_TRACK).content : (struct bytes){0};

        if (descriptor.at && !described_track(decoder, find_field(descriptor, TRACK_UUID).value))
            read_track(decoder, packet, descriptor);
    }
    decoder_check(decoder, packets.source.error != ENOMEM);
    packet_source_close(&packets);
}

void look_for_descriptor(struct decoder *decoder, uint64_t uuid)
{
    if (decoder->start < 0 || decoder->sequence->stretch || !lacks_descriptor(decoder, uuid))
        return;
    off_t position = lseek(decoder->fd, 0, SEEK_CUR);

    lseek(decoder->fd, decoder->start, SEEK_SET);
    decoder->start = -1;
    read_new_descriptors(decoder);
    lseek(decoder->fd, position, SEEK_SET);
}
