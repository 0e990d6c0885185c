#include "mpi/entry/state.h"

enum mpi_stage mpi_stage;
FAST_THREAD_LOCAL struct stack_part climbed;
FAST_THREAD_LOCAL uint64_t poll_run[POLL_RUN_SIZE / sizeof(uint64_t)] PRIVATE_EXPORT(poll_run);
