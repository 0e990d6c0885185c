/* Opens a spool so that its flight recorder, if it is running, cannot overwrite what we read. */
#include "spool/reader/spool_reader.h"

#include "base/files.h"
#include "spool/reader/reader_state.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    SECURING_ATTEMPTS = 20
};

static int compare_ages(const void *left, const void *right)
{
    return COMPARE((*(struct chunk *const *)left)->header.last_ticks,
                   (*(struct chunk *const *)right)->header.last_ticks);
}

/* The oldest go first, as they are overwritten first. Without room for a copy, reading the spool
 * itself is still worth a try. False if the recorder was quicker. */
static bool copy_chunks(struct spool_file *file)
{
    struct chunk **by_age = calloc(file->chunks.count + 1, sizeof *by_age);
    uint32_t *words = malloc(RING_WORDS * sizeof *words);
    int copy_fd = by_age && words ? file_create_temporary() : -1;
    bool is_copied = copy_fd >= 0;

    for (size_t i = 0; is_copied && i < file->chunks.count; i++)
        by_age[i] = &file->chunks.items[i];
    if (is_copied)
        qsort(by_age, file->chunks.count, sizeof *by_age, compare_ages);
    for (size_t i = 0; is_copied && i < file->chunks.count; i++) {
        struct chunk *chunk = by_age[i];

        if (!chunk->ring_copy && !chunk_is_passed(file, chunk) &&
            spool_file_read_chunk(file, chunk, words))
            is_copied = file_write(copy_fd, words, chunk->header.used * sizeof *words,
                                   offset_of_words(chunk));
    }
    if (is_copied)
        file->copy_fd = copy_fd;
    else if (copy_fd >= 0)
        close(copy_fd);
    free(by_age);
    free(words);
    return !file->process->damaged_blocks;
}

/* Makes a flight recorder put off overwriting for a while. It holds the lock only briefly, unless
 * a debugger has stopped it. */
static void announce_reading(int fd)
{
    for (int attempt = 0; attempt < 200; attempt++) {
        /* Any other error means that the file system has no locks. */
        if (file_lock_byte(fd, LOCK_READING, F_RDLCK) || (errno != EAGAIN && errno != EACCES))
            return;
        usleep(10000);
    }
}

static struct reader *open_unsecured(int fd, enum spool_start start, char error[ERROR_SIZE])
{
    struct reader *reader = spool_reader_open_as_owner(fd, error);

    if (reader && start == START_NEAR_END)
        spool_start_near_end(reader);
    return reader;
}

/* A flight recorder can write faster than its events are decoded, but not than they are copied. */
struct reader *spool_reader_open(int fd, enum spool_start start, char error[ERROR_SIZE])
{
    struct reader *reader = open_unsecured(fd, start, error);

    if (!reader || !reader->process.overwrites_events || !reader->process.is_alive ||
        reader->process.finished)
        return reader;
    for (int attempt = 0; reader && attempt < SECURING_ATTEMPTS; attempt++) {
        reader->close(reader);
        announce_reading(fd);
        reader = open_unsecured(fd, start, error);
        bool is_whole = reader && copy_chunks(&((struct spool_reader *)reader)->file);
        IGNORE(file_lock_byte(fd, LOCK_READING, F_UNLCK));
        if (is_whole)
            break;
    }
    return reader;
}
