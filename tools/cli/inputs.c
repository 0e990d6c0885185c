#include "cli/inputs.h"

#include "base/files.h"
#include "cli/spool_set.h"
#include "trace/native/native_reader.h"
#include "trace/wording.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A named pipe would block us. */
int open_regular_file(const char *path, char error[ERROR_SIZE])
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return fd;
    snprintf(error, ERROR_SIZE, "%s", fd < 0 ? strerror(errno) : "not a regular file");
    if (fd >= 0)
        close(fd);
    return -1;
}

static void read_start(const char *path, char start[16])
{
    char error[ERROR_SIZE];
    int fd = open_regular_file(path, error);

    memset(start, 0, 16);
    if (fd < 0)
        return;
    file_read(fd, start, 15, 0);
    close(fd);
}

bool is_json_file(const char *path)
{
    char start[16];

    read_start(path, start);
    const char *text = start + strspn(start, "\xef\xbb\xbf \t\r\n");
    return memcmp(start, "\x1f\x8b", 2) == 0 || *text == '{' || *text == '[';
}

static bool is_native_file(const char *path)
{
    char start[16];

    read_start(path, start);
    return memcmp(start, NATIVE_MAGIC, strlen(NATIVE_MAGIC)) == 0 ||
           (text_ends_with(path, ".rwv") && memcmp(start, SPOOL_MAGIC, strlen(SPOOL_MAGIC)) != 0);
}

static bool open_native(struct inputs *inputs, const char *path)
{
    char error[ERROR_SIZE];
    int fd = open_regular_file(path, error);

    inputs->is_native = fd >= 0;
    bool opened = fd >= 0 && native_file_open(&inputs->native, fd, error);
    for (size_t i = 0; opened && i < inputs->native.ranks.count; i++) {
        snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
        struct reader *reader =
            ARRAY_RESERVE(inputs->ranks, i + 1)
                ? native_reader_open(&inputs->native, &inputs->native.ranks.items[i])
                : NULL;
        opened = reader && ARRAY_PUSH(inputs->ranks, (struct input_rank){path, -1, reader});
    }
    inputs->world_size = inputs->native.world_size;
    if (!opened)
        notice("cannot read %s: %s", path, error);
    return opened;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void drop_repeats(path_list *paths)
{
    size_t kept = 0;

    qsort(paths->items, paths->count, sizeof(char *), compare_paths);
    for (size_t i = 0; i < paths->count; i++) {
        if (kept && strcmp(paths->items[i], paths->items[kept - 1]) == 0)
            free(paths->items[i]);
        else
            paths->items[kept++] = paths->items[i];
    }
    paths->count = kept;
}

bool inputs_open(struct inputs *inputs, char *const *names, int count)
{
    for (int i = 0; i < count; i++) {
        if (is_native_file(names[i])) {
            if (count > 1)
                notice("%s is a whole trace, and cannot be combined with other input", names[i]);
            return count == 1 && open_native(inputs, names[i]);
        }
        if (!find_spools(names[i], &inputs->paths, inputs->is_quiet))
            return false;
    }
    if (inputs->paths.count)
        drop_repeats(&inputs->paths);
    return spool_set_open(inputs);
}

void inputs_name_missing_ranks(const struct inputs *inputs)
{
    ARRAY(int32_t) missing = {0};
    size_t next = 0;

    for (int32_t rank = 0; rank < inputs->world_size; rank++) {
        if (next < inputs->ranks.count && inputs->ranks.items[next].reader->process.rank == rank)
            next++;
        else if (!ARRAY_PUSH(missing, rank))
            break;
    }
    if (missing.count)
        notice("missing %s of %d%s", ranks_named(missing.items, missing.count).text,
               inputs->world_size,
               inputs->is_native ? ""
                                 : "; for spools on local disks, see 'rankweave collect --help'");
    ARRAY_FREE(missing);
}

bool inputs_are_intact(const struct inputs *inputs)
{
    bool intact = !inputs->skipped_some && !inputs->native.lacks_index;

    if (inputs->native.lacks_index)
        notice("%s is cut short, or its index is damaged; taking the blocks that are intact",
               inputs->ranks.items[0].path);
    for (size_t i = 0; i < inputs->ranks.count; i++) {
        const struct input_rank *input = &inputs->ranks.items[i];
        const struct process *process = &input->reader->process;
        uint64_t damaged = process->damaged_blocks - process->is_cut_short;
        if (damaged && process->is_alive && process->has_wrapped)
            notice("%s: rank %d overwrote events faster than they could be read; a larger "
                   "--keep-last gives more time",
                   input->path, process->rank);
        else if (damaged)
            notice("%s: rank %d has %s, the first at byte %" PRIu64 "; taking what is intact",
                   input->path, process->rank, counted(damaged, "damaged block").text,
                   process->first_damage_offset);
        if (process->is_cut_short)
            notice("%s: rank %d is cut short; taking what is intact", input->path, process->rank);
        /* A process that is killed in mid-write leaves half a block, but loses nothing by it.
         * Where a cut did lose events, the gap before the ring counts as damage. */
        intact &= !damaged && !(process->is_cut_short && process->is_final);
    }
    return intact;
}

void inputs_close(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->ranks.count; i++) {
        inputs->ranks.items[i].reader->close(inputs->ranks.items[i].reader);
        if (inputs->ranks.items[i].fd >= 0)
            close(inputs->ranks.items[i].fd);
    }
    if (inputs->is_native)
        close(inputs->native.fd);
    native_file_close(&inputs->native);
    for (size_t i = 0; i < inputs->child_fds.count; i++)
        close(inputs->child_fds.items[i]);
    ARRAY_FREE(inputs->child_fds);
    ARRAY_FREE(inputs->ranks);
    path_list_free(&inputs->paths);
}
