#include "trace/import/space.h"

#include "base/files.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    ALIGNMENT = 8
};

struct import_space {
    atomic_size_t users;
    pthread_mutex_t lock; /* for reserving */
    uint64_t memory_used, file_used;
    int fd; /* -1 until the file is needed */
    size_t memory_size;
    _Alignas(ALIGNMENT) unsigned char memory[];
};

struct import_space *import_space_new(size_t memory_size)
{
    struct import_space *space = malloc(sizeof *space + memory_size);

    if (space)
        *space = (struct import_space){
            .users = 1, .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1, .memory_size = memory_size};
    return space;
}

struct import_space *space_share(struct import_space *space)
{
    space->users++;
    return space;
}

void import_space_release(struct import_space *space)
{
    if (!space || --space->users)
        return;
    if (space->fd >= 0)
        close(space->fd);
    free(space);
}

size_t space_memory_size(const struct import_space *space)
{
    return space->memory_size;
}

static bool reserve_in_file(struct import_space *space, uint64_t size, uint64_t *offset)
{
    *offset = space->memory_size + space->file_used;
    if ((*offset + size) >> SPACE_OFFSET_BITS) {
        errno = EFBIG;
        return false;
    }
    space->file_used += size;
    return space->fd >= 0 || (space->fd = file_create_temporary()) >= 0;
}

bool space_reserve(struct import_space *space, uint64_t size, uint64_t *offset)
{
    bool reserved = true;

    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    pthread_mutex_lock(&space->lock);
    *offset = space->memory_used;
    if (size <= space->memory_size - space->memory_used)
        space->memory_used += size;
    else
        reserved = reserve_in_file(space, size, offset);
    pthread_mutex_unlock(&space->lock);
    return reserved;
}

bool space_write(struct import_space *space, uint64_t offset, const void *bytes, size_t size)
{
    if (!size)
        return true;
    if (offset >= space->memory_size)
        return file_write(space->fd, bytes, size, offset - space->memory_size);
    memcpy(space->memory + offset, bytes, size);
    return true;
}

const void *space_in_memory(const struct import_space *space, uint64_t offset)
{
    return offset < space->memory_size ? space->memory + offset : NULL;
}

size_t space_read(struct import_space *space, uint64_t offset, void *bytes, size_t least,
                  size_t most)
{
    size_t size = file_read(space->fd, bytes, most, offset - space->memory_size);

    if (size >= least)
        return size;
    errno = EIO;
    return 0;
}
