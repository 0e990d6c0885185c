/* Turns values into the bytes of a letter, and back. All members are the same program. */
#ifndef RANKWEAVE_PARALLEL_PACKING_H
#define RANKWEAVE_PARALLEL_PACKING_H

#include "trace/model/model.h"

/* A zeroed one is empty. */
struct pack {
    ARRAY(char) bytes;
    bool out_of_memory;
};

struct unpack {
    const char *at, *end;
    int32_t sender;
    bool out_of_memory;
};

void pack_bytes(struct pack *pack, const void *data, size_t size);
void unpack_bytes(struct unpack *unpack, void *data, size_t size);
#define PACK(pack, value) pack_bytes(pack, &(value), sizeof(value))
#define UNPACK(unpack, value) unpack_bytes(unpack, &(value), sizeof(value))

void pack_number(struct pack *pack, uint64_t number);
uint64_t unpack_number(struct unpack *unpack);

/* A text may be NULL. It is unpacked in place, or as a copy that the caller frees. */
void pack_text(struct pack *pack, const char *text);
const char *unpack_text(struct unpack *unpack);
char *unpack_text_copy(struct unpack *unpack);

/* For items that point to nothing. Unpacking replaces the array's items. */
#define PACK_ARRAY(pack, array)        \
    (pack_number(pack, (array).count), \
     pack_bytes(pack, (array).items, (array).count * sizeof *(array).items))
#define UNPACK_ARRAY(unpack, array)                                                         \
    do {                                                                                    \
        size_t count_ = unpack_number(unpack);                                              \
        (array).count = 0;                                                                  \
        bool fits_ = ARRAY_EXTEND(array, count_);                                           \
        (unpack)->out_of_memory |= !fits_;                                                  \
        unpack_bytes(unpack, fits_ ? (array).items : NULL, count_ * sizeof *(array).items); \
    } while (0)

/* A process's head is all but the lists that its events refer to by index. Unpacking it leaves
 * those as they are. */
void pack_head(struct pack *pack, const struct process *process);
void unpack_head(struct unpack *unpack, struct process *process);
void pack_process(struct pack *pack, const struct process *process);
void unpack_process(struct unpack *unpack, struct process *process);

#endif
