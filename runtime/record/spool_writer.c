#include "record/spool_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    BYTES_PER_PADDING = 32 /* of events, for each byte that aligning them may waste */
};

/* On btrfs, even a store into a mapped page would need a free block, or else raise SIGBUS. The flag
 * counts only on an empty file. */
static void forbid_copy_on_write(int fd)
{
    struct statfs status;
    int flags = 0;

    if (fstatfs(fd, &status) == 0 && (uint32_t)status.f_type == BTRFS_SUPER_MAGIC &&
        ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0) {
        flags |= FS_NOCOW_FL;
        ioctl(fd, FS_IOC_SETFLAGS, &flags);
    }
}

bool spool_writer_create(struct spool_writer *writer, const char *path, bool is_private)
{
    struct spool_header header = {.version = SPOOL_VERSION};

    memcpy(header.magic, SPOOL_MAGIC, sizeof header.magic);
    writer->alive.fd = -1;
    writer->file.fd = -1;
    if (!path_format(writer->path, "%s", path) ||
        !kept_file_take(&writer->file, is_private ? file_create_private(path) : file_create(path)))
        return false;
    forbid_copy_on_write(writer->file.fd);
    if (!file_write(writer->file.fd, &header, sizeof header, 0)) {
        int cause = errno;
        kept_file_close(&writer->file);
        unlink(path);
        errno = cause;
        return false;
    }
    writer->size = sizeof header;
    writer->padding_allowed = writer->bytes_written = 0;
    return true;
}

static bool reopen(struct spool_writer *writer)
{
    struct kept_file file;

    if (kept_file_take(&file, open(writer->path, O_RDWR | O_CLOEXEC)) &&
        file.device == writer->file.device && file.inode == writer->file.inode) {
        writer->file = file;
        if (writer->alive.fd >= 0 && !kept_file_is_intact(&writer->alive))
            spool_writer_mark_alive(writer);
        return true;
    }
    kept_file_close(&file);
    errno = EBADF;
    return false;
}

bool spool_writer_is_intact(struct spool_writer *writer)
{
    struct stat status;

    if (!kept_file_examine(&writer->file, &status) &&
        !(writer->file.fd >= 0 && reopen(writer) && kept_file_examine(&writer->file, &status)))
        return false;
    writer->is_deleted = !status.st_nlink;
    return true;
}

/* New network file systems appear far more often than local ones, and mapping one is the danger. */
bool spool_writer_is_on_network(const struct spool_writer *writer)
{
    static const uint32_t local_types[] = {
        EXT4_SUPER_MAGIC,     BTRFS_SUPER_MAGIC,     TMPFS_MAGIC,
        RAMFS_MAGIC,          OVERLAYFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
        REISERFS_SUPER_MAGIC, MSDOS_SUPER_MAGIC,     0x58465342, /* XFS */
        0x2fc12fc1,                                              /* ZFS */
        0x3153464a,                                              /* JFS */
        0x2011bab0,                                              /* exFAT */
    };
    struct statfs status;

    if (fstatfs(writer->file.fd, &status) != 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(local_types); i++)
        if ((uint32_t)status.f_type == local_types[i])
            return false;
    return true;
}

bool spool_writer_put(struct spool_writer *writer, uint64_t offset, size_t capacity,
                      enum block_type type, const void *head, const void *tail, size_t tail_size)
{
    static char padding[FULL_CHUNK_SPAN]; /* not const, which would put it in our file */
    size_t head_size = block_head_size(type), size = head_size + tail_size;
    uint64_t end = offset + block_span(capacity),
             room = end - offset - sizeof(struct block_header) - size;
    bool has_gap = room > sizeof padding;
    struct block_header header = {.magic = BLOCK_MAGIC, .type = type, .size = (uint32_t)capacity};
    struct iovec parts[] = {
        {&header, sizeof header},
        {(void *)head, head_size},
        {(void *)tail, tail_size},
        {padding, has_gap ? 0 : room},
    };

    if (type != BLOCK_RING)
        header.payload_check = block_payload_check(type, head, tail, tail_size);
    header.header_check = block_header_check(&header);
    if (!spool_writer_is_intact(writer))
        return false;
    if (file_write_parts(writer->file.fd, parts, COUNT_OF(parts), offset) &&
        (!has_gap || end <= writer->size || file_write(writer->file.fd, padding, 1, end - 1))) {
        writer->size = MAX(writer->size, end);
        writer->bytes_written += end - offset - (has_gap ? room : 0);
        writer->last_check = header.payload_check;
        return true;
    }
    /* Half a block would read as damage. */
    int cause = errno;
    if (ftruncate(writer->file.fd, (off_t)writer->size) == 0)
        errno = cause;
    return false;
}

bool spool_writer_append(struct spool_writer *writer, enum block_type type, const void *head,
                         const void *tail, size_t tail_size)
{
    return spool_writer_put(writer, writer->size, block_head_size(type) + tail_size, type, head,
                            tail, tail_size);
}

/* The page cache takes an aligned block in one piece, which saves a third of the write's time. */
size_t spool_writer_pad(struct spool_writer *writer, size_t capacity, uint64_t size_limit)
{
    uint64_t end = writer->size + block_span(capacity), padding = -end % FULL_CHUNK_SPAN;

    writer->padding_allowed =
        MIN(writer->padding_allowed + capacity / BYTES_PER_PADDING, FULL_CHUNK_SPAN);
    if (capacity <= FULL_CHUNK_SPAN / 2 || padding > writer->padding_allowed ||
        end + padding > size_limit)
        return capacity;
    writer->padding_allowed -= padding;
    return capacity + padding;
}

bool spool_writer_put_part(struct spool_writer *writer, uint64_t offset, const void *bytes,
                           size_t size)
{
    writer->bytes_written += size;
    return spool_writer_is_intact(writer) && file_write(writer->file.fd, bytes, size, offset);
}

bool spool_writer_seal(struct spool_writer *writer, uint64_t offset, size_t capacity,
                       enum block_type type, const void *head, uint64_t check)
{
    struct block_header header = {BLOCK_MAGIC, type, (uint32_t)capacity, 0, check};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)head, block_head_size(type)}};

    header.header_check = block_header_check(&header);
    return spool_writer_is_intact(writer) &&
           file_write_parts(writer->file.fd, parts, COUNT_OF(parts), offset);
}

void spool_writer_mark_alive(struct spool_writer *writer)
{
    if (kept_file_take(&writer->alive, open(writer->path, O_WRONLY | O_CLOEXEC)))
        IGNORE(file_lock_byte(writer->alive.fd, LOCK_ALIVE, F_WRLCK));
}

void spool_writer_abandon(struct spool_writer *writer)
{
    kept_file_close(&writer->alive);
    kept_file_close(&writer->file);
}

bool spool_writer_append_ring(struct spool_writer *writer, uint64_t *offset)
{
    /* Real zeros, not a hole: a full disk then shows as an error here and not as SIGBUS later. */
    static struct ring empty;

    *offset = writer->size + sizeof(struct block_header);
    return spool_writer_append(writer, BLOCK_RING, &empty, NULL, 0);
}

struct ring *spool_writer_map_ring(const struct spool_writer *writer, uint64_t offset)
{
    size_t into_page = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    char *page = mmap(NULL, into_page + sizeof(struct ring), PROT_READ | PROT_WRITE, MAP_SHARED,
                      writer->file.fd, (off_t)(offset - into_page));

    return page == MAP_FAILED ? NULL : (struct ring *)(page + into_page);
}

static size_t offset_in_page(const struct ring *ring)
{
    return (uintptr_t)ring % (uintptr_t)sysconf(_SC_PAGESIZE);
}

void spool_writer_unmap_ring(struct ring *ring)
{
    munmap((char *)ring - offset_in_page(ring), offset_in_page(ring) + sizeof *ring);
}

/* Not through libc, where a thread sanitizer would take it for a write that races. */
void spool_writer_blank_ring(struct ring *ring)
{
    syscall(SYS_mmap, (char *)ring - offset_in_page(ring), offset_in_page(ring) + sizeof *ring,
            PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1L, 0L);
}

bool spool_writer_rename(struct spool_writer *writer, const char *path)
{
    /* Claiming the name first makes the folders, and never replaces another spool. */
    int claim = file_create(path);

    if (claim < 0)
        return false;
    close(claim);
    if (rename(writer->path, path) != 0) {
        unlink(path);
        return false;
    }
    remove_empty_folders(writer->path, 2);
    return path_format(writer->path, "%s", path);
}

void spool_writer_delete(struct spool_writer *writer, int folders)
{
    /* NFS keeps a deleted file that is still open under another name, and so its folder. */
    spool_writer_abandon(writer);
    unlink(writer->path);
    remove_empty_folders(writer->path, folders);
}
