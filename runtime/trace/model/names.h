/* What names mean. A reader asks, for a file that does not state the meaning; a writer of JSON or
 * Perfetto's format, which leaves out a meaning that the names give; and whoever needs more of
 * PyTorch's names than a meaning holds. */
#ifndef RANKWEAVE_TRACE_MODEL_NAMES_H
#define RANKWEAVE_TRACE_MODEL_NAMES_H

#include "trace/model/model.h"

/* Of a slice that shows an operation of PyTorch's from its start to its end. */
#define TORCH_OPERATION_CATEGORY "torch_operation"

/* An instant in OWN_CATEGORY that a writer adds for viewers. It is no event of the model. */
#define TIME_ZERO_NAME "time 0"

/* By the conventions that are open to any program and any tool. It is never a call. */
struct meaning meaning_by_convention(const char *name, const char *category);
/* In a trace that rankweave wrote, names also tell calls, samples and scheduling. */
struct meaning meaning_in_own_trace(const char *name, const char *category);
/* `name` starts with "MPI_" or "MPIX_". */
struct meaning meaning_of_mpi_function(const char *name);

#define PYTORCH_SERIES "ProfilerStep"
#define SGLANG_SERIES "step"
#define VLLM_SERIES "execute"

/* 12 for "ProfilerStep#12"; UNKNOWN for any other name. */
int64_t profiler_step_number(const char *name);
/* The serving engines name a step after its batch, as in "step[DECODE bs=32]". NULL for any other
 * name. */
const char *serving_step_series(const char *name);

struct torch_operation {
    const char *name;
    enum site_kind kind;
    const char *nccl_function; /* that moves data in the same way, or NULL */
    bool has_equal_inputs;     /* on all members */
    bool input_is_a_share;     /* of the data, of which each member has one */
};

/* "nccl" for "nccl:all_reduce"; NULL unless the name is that of a call of a process group. */
const char *torch_backend_of(const char *name);
/* Takes any of PyTorch's spellings, such as "_allgather_base" or "gloo:all_gather". NULL if it is
 * none that we know. */
const struct torch_operation *torch_operation_named(const char *name);
/* It takes NULL too. */
bool is_torch_memory_event(const struct site *site);

/* Whether a reader of our trace would get the site's meaning from its names. It takes NULL too. */
bool names_give_meaning(const struct site *site);

/* These two are for a trace of release 0.1.0. The second needs the roles of its tracks. */
enum track_role track_role_by_name(const struct thread *thread);
void find_nccl_comms_by_name(struct process *process);

/* Ignores case, and matches anywhere in the name. '*' stands for any text, and a leading '^' for
 * the start. */
bool kernel_name_matches(const char *pattern, const char *name);

#endif
