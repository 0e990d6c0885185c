#include "spool/format/spool_format.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "spool/format/file_format.h"
#include "spool/format/nccl_format.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "spools are written as they lie in memory");
_Static_assert(sizeof(struct block_header) + sizeof(struct chunk_header) +
                       RING_WORDS * sizeof(uint32_t) ==
                   FULL_CHUNK_SPAN,
               "a full ring makes a block of that span");

uint32_t block_header_check(const struct block_header *header)
{
    return (uint32_t)hash_add(hash_add(header->type, header->size), header->payload_check);
}

/* Running sums and sums of sums in four lanes, as in Fletcher's checksum. Every drain pays for
 * this, and a table-driven CRC would cost more than the write does. */
static uint64_t check_part(uint64_t hash, const unsigned char *data, size_t size)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    pair sums[2] = {{0}}, totals[2] = {{0}}, words[2];

    for (; size >= sizeof words; data += sizeof words, size -= sizeof words) {
        memcpy(&words[0], data, sizeof(pair));
        memcpy(&words[1], data + sizeof(pair), sizeof(pair));
        totals[0] += sums[0] += words[0];
        totals[1] += sums[1] += words[1];
    }
    for (int lane = 0; lane < 4; lane++)
        hash = hash_add(hash_add(hash, sums[lane / 2][lane % 2]), totals[lane / 2][lane % 2]);
    for (; size; size--)
        hash = hash_add(hash, *data++);
    return hash;
}

size_t block_head_size(uint32_t type)
{
    static const size_t sizes[] = {
        [BLOCK_RING] = sizeof(struct ring),
        [BLOCK_EVENTS] = sizeof(struct chunk_header),
        [BLOCK_THREAD] = sizeof(struct thread_block),
        [BLOCK_SITE] = sizeof(struct site_block),
        [BLOCK_CALIBRATION] = sizeof(struct calibration),
        [BLOCK_MARKER] = sizeof(struct marker),
        [BLOCK_GROUP] = sizeof(struct group_block),
        [BLOCK_COMM] = sizeof(struct comm_block),
        [BLOCK_CHECKPOINT] = sizeof(struct checkpoint_block),
        [BLOCK_WAYPOINT] = sizeof(struct checkpoint_block),
        [BLOCK_SYNC_POINT] = sizeof(struct sync_point_block),
        [BLOCK_SUBPROCESS] = sizeof(struct subprocess_block),
        [BLOCK_STEADY_TIME] = sizeof(struct steady_time_block),
        [BLOCK_DRAINED] = sizeof(struct drained_block),
        [BLOCK_IMAGE] = sizeof(struct image_block),
        [BLOCK_STACKS] = sizeof(struct stacks_block),
        [BLOCK_CALL_SITE] = sizeof(struct call_site_block),
        [BLOCK_NCCL_COMM] = sizeof(struct nccl_comm_block),
        [BLOCK_NCCL_TEXT] = sizeof(struct nccl_text_block),
        [BLOCK_PYTHON] = sizeof(struct python_block),
        [BLOCK_PYTHON_PLACE] = sizeof(struct python_place_block),
        [BLOCK_FILE] = sizeof(struct file_block),
        [BLOCK_COMM_NAME] = sizeof(struct comm_name_block),
    };

    return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

uint64_t block_payload_check(uint32_t type, const void *head, const void *tail, size_t tail_size)
{
    return check_part(check_part(0, head, block_head_size(type)), tail, tail_size);
}

double calibration_ns_per_tick(const struct calibration *calibration)
{
    if (calibration->last_ticks <= calibration->first_ticks ||
        calibration->last_ns <= calibration->first_ns)
        return 1;
    return (double)(calibration->last_ns - calibration->first_ns) /
           (double)(calibration->last_ticks - calibration->first_ticks);
}
