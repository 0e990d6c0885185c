/* What PyTorch's flight recorder has dumped: the last operations that each rank enqueued. */
#ifndef RANKWEAVE_STATUS_FLIGHT_DUMPS_H
#define RANKWEAVE_STATUS_FLIGHT_DUMPS_H

#include "base/string_table.h"
#include "status/flight_files.h"
#include "trace/model/names.h"
#include "trace/model/reader.h"

struct flight_group {
    const char *title;
    rank_list members; /* in the order of their ranks in the group */
    bool is_default;
    bool states_members; /* if not, they are the ranks that were seen to use it */
};

enum flight_progress {
    FLIGHT_ENQUEUED,
    FLIGHT_STARTED,
    FLIGHT_COMPLETED,
    FLIGHT_ENDED /* gloo does not record whether it completed or failed */
};

struct flight_entry {
    size_t group;
    int64_t number, message_number; /* among its group's collectives, and its sends and receives */
    const char *name;
    const struct torch_operation *operation; /* or NULL */
    const char *type;                        /* of the input, or "" */
    int64_t elements;
    bool is_message;
    int32_t peer; /* of a message, as a rank in the group; or UNKNOWN */
    enum flight_progress progress;
    const char *function, *file; /* the innermost frame outside PyTorch, or NULL */
    int64_t line;
};

struct flight_rank {
    bool has_dump, has_wrapped;
    ARRAY(struct flight_entry) entries; /* oldest first */
    struct map last_numbers;            /* by group */
};

/* A zeroed one is empty. */
struct flight_dumps {
    ARRAY(struct flight_rank) ranks;
    ARRAY(struct flight_group) groups;
    struct string_table texts;
};

/* False after a message. */
MUST_CHECK bool flight_dumps_read(struct flight_dumps *dumps, const flight_file_list *files);
void flight_dumps_free(struct flight_dumps *dumps);

static inline bool flight_entry_is_open(const struct flight_entry *entry)
{
    return entry->progress < FLIGHT_COMPLETED;
}

#endif
