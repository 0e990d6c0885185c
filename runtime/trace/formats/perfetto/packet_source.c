#include "trace/formats/perfetto/packet_source.h"

#include "trace/formats/perfetto/frame.h"
#include "trace/formats/perfetto/schema.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    READ_SIZE = 256 << 10
};

static size_t unused_size(const struct packet_source *packets)
{
    return packets->window.count - packets->used;
}

/* Returns at least `size` bytes, or all that are left. The window grows only with what is really
 * there, since `size` may come from damage. */
static struct bytes look_ahead(struct packet_source *packets, size_t size)
{
    /* Moving no more than was used keeps the time linear. */
    if (unused_size(packets) < size && packets->used && packets->used >= unused_size(packets)) {
        memmove(packets->window.items, packets->window.items + packets->used, unused_size(packets));
        packets->window.count -= packets->used;
        packets->dropped += packets->used;
        packets->used = 0;
    }
    for (size_t count = READ_SIZE; count == READ_SIZE && unused_size(packets) < size;) {
        if (!ARRAY_RESERVE(packets->window, packets->window.count + READ_SIZE)) {
            packets->source.error = ENOMEM;
            return (struct bytes){0};
        }
        count =
            source_read(&packets->source, packets->window.items + packets->window.count, READ_SIZE);
        packets->window.count += count;
    }
    return (struct bytes){packets->window.items + packets->used, unused_size(packets)};
}

/* The distance to the first of our frames, or the size if there is none. */
static size_t find_frame(struct bytes bytes, size_t from)
{
    for (size_t at = from; at + FRAME_HEAD_SIZE <= bytes.size; at++)
        if (is_frame_head(bytes.at + at))
            return at;
    return bytes.size;
}

/* Another producer's packets have no mark by which to find the next, so the rest is lost. */
static enum packet_result skip_damage(struct packet_source *packets)
{
    for (packets->used++;;) {
        struct bytes ahead = look_ahead(packets, READ_SIZE);
        size_t distance = find_frame(ahead, 0);

        if (distance < ahead.size || ahead.size < READ_SIZE) {
            packets->used += distance;
            return PACKET_DAMAGED;
        }
        packets->used += ahead.size - FRAME_HEAD_SIZE;
    }
}

/* Sets `inner` to what comes out, and returns whether that is all and passes the checksum. */
static bool inflate_packets(struct packet_source *packets, struct bytes packed)
{
    z_stream stream = {.next_in = packed.at, .avail_in = (uInt)packed.size};
    int result = inflateInit2(&stream, 32 + MAX_WBITS);

    while (result == Z_OK && stream.total_out < PACKET_SIZE_LIMIT) {
        if (!ARRAY_RESERVE(packets->inflated, stream.total_out + READ_SIZE)) {
            result = Z_MEM_ERROR;
            break;
        }
        stream.next_out = packets->inflated.items + stream.total_out;
        stream.avail_out = READ_SIZE;
        result = inflate(&stream, Z_NO_FLUSH);
    }
    if (result == Z_MEM_ERROR)
        packets->source.error = ENOMEM;
    packets->inner = (struct bytes){packets->inflated.items, stream.total_out};
    inflateEnd(&stream);
    return result == Z_STREAM_END;
}

static bool is_well_formed(struct bytes packet, struct bytes *compressed)
{
    for (struct field field; take_field(&packet, &field);)
        if (field.number == PACKET_COMPRESSED)
            *compressed = field.content;
    return !packet.size;
}

/* One of our frames whose field's number is damaged would pass for a packet of another kind. */
static bool is_misnamed_frame(struct bytes ahead)
{
    unsigned char head[FRAME_HEAD_SIZE];

    if (ahead.size < sizeof head)
        return false;
    put_tag((char *)memcpy(head, ahead.at, sizeof head) + FRAME_PACKET_OFFSET, PACKET_COMPRESSED,
            WIRE_BYTES);
    return is_frame_head(head);
}

/* `ahead` is the rest of the file, and shorter than its first packet claims. */
static enum packet_result salvage(struct packet_source *packets, struct bytes ahead)
{
    size_t distance = find_frame(ahead, 1);

    packets->used += distance;
    if (distance < ahead.size)
        return PACKET_DAMAGED;
    if (ahead.size > FRAME_HEAD_SIZE && is_frame_head(ahead.at)) {
        inflate_packets(
            packets, (struct bytes){ahead.at + FRAME_GZIP_OFFSET, ahead.size - FRAME_GZIP_OFFSET});
        packets->is_salvaging = true;
    }
    return PACKET_CUT;
}

/* Of the packet at hand. Where an earlier one has failed, a length that spans one of our frames is
 * not believed, or the same bytes would be examined again and again. */
static bool swallows_frame(const struct packet_source *packets, struct bytes whole)
{
    return packets->offset < packets->doubted_until && find_frame(whole, 1) < whole.size;
}

/* The packet is absent if it was a compressed one. */
static enum packet_result next_outer(struct packet_source *packets, struct bytes *packet)
{
    struct bytes ahead = look_ahead(packets, FRAME_HEAD_SIZE), rest = ahead, compressed = {0};
    uint64_t tag, size;

    packets->offset = packets->dropped + packets->used;
    if (!ahead.size)
        return PACKET_NONE_LEFT;
    packets->has_frames |= ahead.size >= FRAME_HEAD_SIZE && is_frame_head(ahead.at);
    if (!take_varint(&rest, &tag) || tag != (TRACE_PACKET << 3 | WIRE_BYTES))
        return skip_damage(packets);
    if (!take_varint(&rest, &size))
        return ahead.size < FRAME_HEAD_SIZE ? salvage(packets, ahead) : skip_damage(packets);
    if (size > PACKET_SIZE_LIMIT)
        return skip_damage(packets);

    size_t head_size = ahead.size - rest.size;
    ahead = look_ahead(packets, head_size + size);
    if (ahead.size < head_size + size)
        return salvage(packets, ahead);
    *packet = (struct bytes){ahead.at + head_size, size};
    bool is_intact =
        !swallows_frame(packets, (struct bytes){ahead.at, head_size + size}) &&
        is_well_formed(*packet, &compressed) &&
        (compressed.at ? inflate_packets(packets, compressed) : !is_misnamed_frame(ahead));
    if (!is_intact) {
        packets->inner.size = 0;
        packets->doubted_until = MAX(packets->doubted_until, packets->offset + head_size + size);
    }
    /* Its length may be what is wrong with it. */
    if (!is_intact && (packets->has_frames || !packets->offset))
        return skip_damage(packets);
    packets->used += head_size + size;
    if (compressed.at)
        *packet = (struct bytes){0};
    return is_intact ? PACKET_FOUND : PACKET_DAMAGED;
}

enum packet_result packet_source_next(struct packet_source *packets, struct bytes *packet)
{
    struct bytes compressed = {0};
    struct field field;

    while (!packets->inner.size) {
        enum packet_result result = next_outer(packets, packet);

        if (packets->source.error)
            return PACKET_NONE_LEFT;
        if (result != PACKET_FOUND || packet->at)
            return result;
    }
    if (!take_field(&packets->inner, &field) || field.number != TRACE_PACKET ||
        field.type != WIRE_BYTES) {
        packets->inner.size = 0;
        return packets->is_salvaging ? PACKET_NONE_LEFT : PACKET_DAMAGED;
    }
    *packet = field.content;
    return is_well_formed(*packet, &compressed) ? PACKET_FOUND : PACKET_DAMAGED;
}

void packet_source_close(struct packet_source *packets)
{
    source_close(&packets->source);
    ARRAY_FREE(packets->window);
    ARRAY_FREE(packets->inflated);
}
