/* The work of `rankweave collect`. Rank 0 asks each rank in turn for its host's spools, and
 * declines those that another rank has already sent. */
#include "mpi_commands/collect.h"

#include "base/files.h"
#include "base/notice.h"
#include "base/string_table.h"
#include "base/wording.h"
#include "spool/reader/search.h"
#include "trace/output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PART_SIZE = 1 << 20,
    NAME_SIZE = NAME_MAX + 1
};

static char part[PART_SIZE];

struct collection {
    char folder[PATH_MAX];
    struct string_table names;
    uint64_t files, bytes;
    bool failed;
};

static const char *last_component(char *path)
{
    while (strlen(path) > 1 && text_ends_with(path, "/"))
        path[strlen(path) - 1] = '\0';
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* A host that took no part in the newest run may still hold an older one. */
static bool list_newest_run(const char *spool, int rank, char run[NAME_SIZE], path_list *paths)
{
    struct run_folder own = find_run_folder(spool);
    struct {
        long written_ns;
        int rank;
    } newest = {own.written_ns, rank};
    char folder[PATH_MAX];

    MPI_Allreduce(MPI_IN_PLACE, &newest, 1, MPI_LONG_INT, MPI_MAXLOC, MPI_COMM_WORLD);
    snprintf(run, NAME_SIZE, "%.255s", last_component(own.path));
    MPI_Bcast(run, NAME_SIZE, MPI_CHAR, newest.rank, MPI_COMM_WORLD);
    if (strcmp(run, last_component(own.path)) == 0)
        return !own.runs || list_spools(own.path, paths);
    return path_format(folder, "%s/%s", spool, run) && list_spools(folder, paths);
}

/* `sender` is rank 0 itself when `source` is open, and otherwise sends the parts. */
static size_t next_part(int sender, int source, uint64_t offset, uint64_t size)
{
    MPI_Status status;
    int count = 0;

    if (source >= 0)
        return file_read(source, part, MIN(size - offset, PART_SIZE), offset);
    MPI_Recv(part, PART_SIZE, MPI_BYTE, sender, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    return (size_t)count;
}

/* Where the spools are already in the target folder, a copy must not take the place of one that
 * its process may still be writing. */
static bool is_in_place(const char *path, int source)
{
    struct stat there, own;

    return source >= 0 && stat(path, &there) == 0 && fstat(source, &own) == 0 &&
           there.st_dev == own.st_dev && there.st_ino == own.st_ino;
}

/* Takes all parts even after a failure, since the sender goes on. Returns 0 or an errno value. */
static int copy_parts(struct output_file *file, int sender, int source, uint64_t *size)
{
    int cause = file ? 0 : errno;
    uint64_t offset = 0;

    for (size_t length; (length = next_part(sender, source, offset, *size)); offset += length)
        if (!cause && !output_file_append(file, part, length))
            cause = errno;
    if (!cause && !output_file_commit(file))
        cause = errno;
    output_file_close(file);
    *size = offset;
    return cause;
}

static void store(struct collection *collection, const char *name, int sender, int source,
                  uint64_t size)
{
    char path[PATH_MAX];
    struct output_rules rules = {.waits_for_reader = true, .may_fill_disk = true};
    bool named = path_format(path, "%s/%s", collection->folder, name);
    int cause =
        named && is_in_place(path, source)
            ? 0
            : copy_parts(named ? output_file_open(path, rules) : NULL, sender, source, &size);

    if (cause)
        notice("cannot write %s: %s", path, strerror(cause));
    collection->failed |= cause != 0;
    collection->files += !cause;
    collection->bytes += size;
}

static bool is_new(struct collection *collection, const char *name)
{
    struct string_entry *seen = string_table_add(&collection->names, 0, name);

    return !seen || !seen->value++;
}

static void receive_spools(struct collection *collection, int sender)
{
    char name[NAME_SIZE];

    for (;;) {
        MPI_Recv(name, NAME_SIZE, MPI_CHAR, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (!*name)
            return;
        int wanted = is_new(collection, name);
        MPI_Send(&wanted, 1, MPI_INT, sender, 0, MPI_COMM_WORLD);
        if (wanted)
            store(collection, name, sender, -1, 0);
    }
}

/* Only up to `size`, since the spool may be growing. */
static void send_spool(const char *name, int fd, uint64_t size)
{
    int wanted = 0;
    size_t length = 1;

    MPI_Ssend(name, (int)strlen(name) + 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&wanted, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (uint64_t offset = 0; wanted && length; offset += length) {
        length = next_part(0, fd, offset, size);
        MPI_Ssend(part, (int)length, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
}

static void offer_spools(struct collection *collection, const path_list *paths, int rank)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *name = last_component(paths->items[i]);
        int fd = open(paths->items[i], O_RDONLY | O_CLOEXEC);
        struct stat status;
        if (fd < 0 || fstat(fd, &status) != 0) {
            notice("cannot read %s: %s", paths->items[i], strerror(errno));
            collection->failed = true;
        } else if (rank) {
            send_spool(name, fd, (uint64_t)status.st_size);
        } else if (is_new(collection, name)) {
            store(collection, name, 0, fd, (uint64_t)status.st_size);
        }
        if (fd >= 0)
            close(fd);
    }
    if (rank)
        MPI_Ssend("", 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
}

int collect_spools(const char *spool, const char *target)
{
    static struct collection collection;
    char run[NAME_SIZE];
    path_list paths = {0};
    int rank, size;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    collection.failed = !list_newest_run(spool, rank, run, &paths);
    path_format(collection.folder, "%s/%s", target, run);
    offer_spools(&collection, &paths, rank);
    for (int sender = 1; rank == 0 && sender < size; sender++)
        receive_spools(&collection, sender);

    if (rank == 0 && !*run) {
        notice("no host has a spool in %s", spool);
        collection.failed = true;
    } else if (rank == 0) {
        make_printable(collection.folder);
        printf("collected %s (%s) in %s\n", counted(collection.files, "spool").text,
               byte_size(collection.bytes).text, collection.folder);
    }
    path_list_free(&paths);
    string_table_free(&collection.names);
    return collection.failed;
}
