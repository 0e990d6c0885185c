/* The topic about files. */
#include "base/hash.h"
#include "query/file_use.h"
#include "query/topics.h"

struct file_row {
    struct group_row row;
    struct file_use use;
};

static void count_call(struct answer *answer, const struct item *item)
{
    if (!item_is_call_on_file(item))
        return;
    const char *path = item_path(item);
    struct file_row *file = answer_row(answer, item, hash_add_text(0, path), path);

    if (!file)
        return;
    /* Rows that tie are in the order of their paths, whichever call came first. */
    file->row.name = file->row.category = "";
    file_use_add_call(&file->use, answer->walk.rank->process->rank, item);
}

static bool add_file(struct group_row *row, const struct group_row *more)
{
    file_use_add(&((struct file_row *)row)->use, &((const struct file_row *)more)->use);
    return true;
}

static void write_file(struct answer *answer, const struct group_row *row)
{
    const struct file_use *use = &((const struct file_row *)row)->use;

    answer_write(answer, row,
                 CELLS(text_cell(row->part), DURATION_CELL(use->total_ns),
                       INTEGER_CELL(use->read_bytes), INTEGER_CELL(use->written_bytes),
                       known_cell(file_use_bytes_per_s(use)), INTEGER_CELL(use->reads),
                       INTEGER_CELL(use->writes), INTEGER_CELL(use->opens),
                       INTEGER_CELL(use->other_calls), INTEGER_CELL(use->failed),
                       DURATION_CELL(use->read_ns), DURATION_CELL(use->write_ns),
                       DURATION_CELL(use->other_ns), INTEGER_CELL(use->ranks),
                       DURATION_CELL(use->max_rank_ns)));
}

const struct topic io_topics[] = {
    {"io", "time, bytes and bandwidth, by file",
     "file total_ns read_bytes written_bytes bytes_per_s reads writes opens other_calls failed "
     "read_ns write_ns other_ns ranks max_rank_ns",
     "-total_ns", ROLE_ZONE,
     .when_absent = "no call on a file was recorded in this selection. MPI-IO always is, but POSIX "
                    "and stdio calls only with 'run --io'",
     .visit = count_call, .row_size = sizeof(struct file_row), .write_row = write_file,
     .add_row = add_file},
    {0}};
