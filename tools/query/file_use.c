#include "query/file_use.h"

#include "query/distribution.h"
#include "spool/format/file_format.h"

const char *item_path(const struct item *call)
{
    return item_text(call, PATH_KEY) ?: "";
}

static void note_rank(struct file_use *use, int32_t rank, int64_t time_ns)
{
    if (time_ns > use->max_rank_ns || (time_ns == use->max_rank_ns && rank < use->slowest_rank)) {
        use->max_rank_ns = time_ns;
        use->slowest_rank = rank;
    }
}

static void add_time(struct file_use *use, int32_t rank, int64_t time_ns)
{
    if (!use->ranks)
        use->slowest_rank = rank;
    if (!use->ranks || rank != use->last_rank) {
        use->ranks++;
        use->last_rank = rank;
        use->last_rank_ns = 0;
    }
    add_to(&use->total_ns, time_ns);
    add_to(&use->last_rank_ns, time_ns);
    note_rank(use, rank, use->last_rank_ns);
}

void file_use_add_call(struct file_use *use, int32_t rank, const struct item *call)
{
    const struct event *end = call->event;
    enum site_kind kind = call->site->kind;
    bool is_mpi = site_meaning(call->site->source).library == LIBRARY_MPI;
    int64_t bytes = is_mpi ? MAX(end->bytes, 0) : item_integer(call, BYTES_KEY, 0);
    int64_t calls = item_integer(call, CALLS_KEY, 1);

    add_time(use, rank, call->duration_ns);
    add_to(&use->failed, end->flags & EVENT_FAILED ? 1 : item_integer(call, FAILED_KEY, 0));
    if (kind == KIND_FILE_READ) {
        add_to(&use->read_bytes, bytes);
        add_to(&use->reads, calls);
        add_to(&use->read_ns, call->duration_ns);
    } else if (kind == KIND_FILE_WRITE) {
        add_to(&use->written_bytes, bytes);
        add_to(&use->writes, calls);
        add_to(&use->write_ns, call->duration_ns);
    } else {
        add_to(kind == KIND_FILE_OPEN ? &use->opens : &use->other_calls, calls);
        add_to(&use->other_ns, call->duration_ns);
    }
}

void file_use_add(struct file_use *use, const struct file_use *more)
{
    add_to(&use->read_bytes, more->read_bytes);
    add_to(&use->written_bytes, more->written_bytes);
    add_to(&use->reads, more->reads);
    add_to(&use->writes, more->writes);
    add_to(&use->opens, more->opens);
    add_to(&use->other_calls, more->other_calls);
    add_to(&use->failed, more->failed);
    add_to(&use->read_ns, more->read_ns);
    add_to(&use->write_ns, more->write_ns);
    add_to(&use->other_ns, more->other_ns);
    add_to(&use->total_ns, more->total_ns);
    use->ranks += more->ranks;
    if (more->ranks)
        note_rank(use, more->slowest_rank, more->max_rank_ns);
}

int64_t file_use_bytes_per_s(const struct file_use *use)
{
    double bytes = (double)use->read_bytes + (double)use->written_bytes;

    return bytes > 0 && use->max_rank_ns > 0
               ? (int64_t)MIN(bytes * 1e9 / (double)use->max_rank_ns, 0x1p62)
               : UNKNOWN;
}
