/* What the NCCL plugin puts in a spool. Each callback that matters is one record, and a reader
 * joins those of an operation by its communicator and serial number. */
#ifndef RANKWEAVE_SPOOL_FORMAT_NCCL_FORMAT_H
#define RANKWEAVE_SPOOL_FORMAT_NCCL_FORMAT_H

#include <stdint.h>

#define NCCL_CATEGORY "nccl"

enum {
    NCCL_TEXT_LIMIT = 256, /* of different ones; number 0 stands for none */
    NCCL_TEXT_SIZE = 48,
    NCCL_NAME_SIZE = 128
};

/* Followed by its name. */
struct nccl_comm_block {
    uint64_t hash; /* the same on every member */
    uint32_t comm; /* from 1, within the process */
    int32_t own_rank;
    int32_t size;
    uint32_t reserved;
};

/* Followed by the text: a function, a type, an algorithm or a protocol. */
struct nccl_text_block {
    uint64_t text;
};

enum nccl_role {
    NCCL_COLLECTIVE,
    NCCL_SEND,
    NCCL_RECEIVE,
    NCCL_ROLE_COUNT
};

struct nccl_operation_id {
    uint32_t comm;
    uint32_t serial; /* counts all operations of the communicator */
};

/* Leads that say nothing of when an operation began. */
#define NCCL_LEAD_UNTOLD 0
#define NCCL_LEAD_TOO_LONG UINT32_MAX

struct nccl_enqueue_record {
    struct nccl_operation_id id;
    uint8_t function, datatype, algorithm, protocol; /* texts */
    uint16_t role;
    uint16_t channels; /* 0 if not known */
    int32_t peer;      /* or the root; a rank of the communicator */
    uint32_t ordinal;  /* counts the collectives, or the messages of one peer and direction */
    uint32_t sequence; /* NCCL's, which counts the collectives of one function */
    uint64_t count;
    uint32_t lead_ticks; /* how long before this record the GPU may have started it */
} __attribute__((packed));

/* One channel of an operation has started or ended on the GPU. */
struct nccl_channel_record {
    struct nccl_operation_id id;
    uint64_t gpu_ns;
    uint32_t channel; /* from 1, or 0 if not known; an end stops before this */
} __attribute__((packed));

#endif
