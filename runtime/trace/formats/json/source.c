#include "trace/formats/json/source.h"

#include "base/compiler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 64 << 10,
    /* Older ISA-L misreads a member's header if it comes in two parts. */
    HEADER_ROOM = 8 << 10
};

static size_t read_stored(struct source *source, unsigned char *bytes, size_t size)
{
    size_t done = 0;

    if (source->memory_size) {
        done = MIN(size, source->memory_size);
        memcpy(bytes, source->memory, done);
        source->memory += done;
        source->memory_size -= done;
    }
    while (source->fd >= 0 && done < size && !source->error) {
        ssize_t count = read(source->fd, bytes + done, size - done);

        if (!count)
            break;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            source->error = errno;
    }
    return done;
}

static void top_up(struct source *source)
{
    size_t kept = source->unused.size;

    if (kept >= HEADER_ROOM)
        return;
    if (kept)
        memmove(source->buffer, source->unused.at, kept);
    source->unused = (struct byte_range){
        source->buffer, kept + read_stored(source, source->buffer + kept, BUFFER_SIZE - kept)};
}

static bool is_at_gzip(const struct source *source)
{
    return source->unused.size >= 2 && source->unused.at[0] == 0x1f && source->unused.at[1] == 0x8b;
}

static bool find_member(struct source *source)
{
    /* Archivers pad with zeros. */
    for (top_up(source); source->unused.size && !*source->unused.at; top_up(source)) {
        source->unused.at++;
        source->unused.size--;
    }
    if (source->unused.size && !is_at_gzip(source))
        source->damage = "other bytes follow the gzip stream";
    return source->is_in_member = is_at_gzip(source);
}

static size_t read_compressed(struct source *source, struct byte_range out)
{
    size_t size = out.size;

    while (out.size && !source->damage && !source->error &&
           (source->is_in_member || find_member(source))) {
        top_up(source);
        size_t before = source->unused.size + out.size;
        enum inflate_result result = inflater_run(source->inflater, &source->unused, &out);

        if (result == INFLATE_MEMBER_ENDED)
            source->is_in_member = false;
        else if (result == INFLATE_OUT_OF_MEMORY)
            source->error = ENOMEM;
        else if (result == INFLATE_DAMAGED)
            source->damage = "the gzip stream is damaged";
        else if (before == source->unused.size + out.size)
            source->damage = "the gzip stream is cut short";
    }
    return size - out.size;
}

static bool start(struct source *source)
{
    if (!(source->buffer = malloc(BUFFER_SIZE)))
        return false;
    top_up(source);
    return !is_at_gzip(source) || (source->inflater = inflater_new());
}

size_t source_read(struct source *source, void *bytes, size_t size)
{
    if (!source->buffer && !start(source))
        source->error = ENOMEM;
    if (source->error)
        return 0;
    if (source->inflater)
        return read_compressed(source, (struct byte_range){bytes, size});
    size_t kept = MIN(size, source->unused.size);

    memcpy(bytes, source->unused.at, kept);
    source->unused = (struct byte_range){source->unused.at + kept, source->unused.size - kept};
    return kept + read_stored(source, (unsigned char *)bytes + kept, size - kept);
}

void source_close(struct source *source)
{
    inflater_free(source->inflater);
    free(source->buffer);
}
