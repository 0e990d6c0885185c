/* Finds the blocks of a native trace: by its index, or, if that is lost, by walking the file. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_NATIVE_FILE_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_NATIVE_FILE_H

#include "base/notice.h"
#include "trace/formats/native/definitions_writer.h"

struct native_rank {
    int32_t rank;
    size_t first, end; /* its entries */
    bool is_complete;
    int64_t last_ns;
};

struct native_file {
    int fd;
    uint64_t size;
    uint32_t version;
    int32_t world_size;
    bool lacks_index;
    ARRAY(struct native_index_entry) entries; /* by rank, then sequence */
    ARRAY(struct native_rank) ranks;
};

MUST_CHECK bool native_file_open(struct native_file *file, int fd, char error[ERROR_SIZE]);

/* NULL if the file has nothing of it. */
const struct native_rank *native_file_rank(const struct native_file *file, int32_t rank);

enum block_result {
    BLOCK_INTACT,
    BLOCK_DAMAGED,
    BLOCK_NO_MEMORY
};

/* Unpacks a block's columns, and appends each to its list. */
MUST_CHECK enum block_result native_file_read(const struct native_file *file,
                                              const struct native_index_entry *entry,
                                              byte_list *columns, size_t column_count);

/* Leaves the descriptor open. */
void native_file_close(struct native_file *file);

#endif
