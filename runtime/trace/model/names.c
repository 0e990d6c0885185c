#include "trace/model/names.h"

#include "base/compiler.h"
#include "trace/model/nccl_functions.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
    FUNCTION_NAME_SIZE = 64,
    CASE_BIT = 'a' ^ 'A'
};

static const char *const communication_patterns[] = {
    "^nccl", "ncclKernel", "ncclDevKernel", "^rccl", "^hccl", "^msccl", "nvshmem",
    /* The serving engines' own */
    "cross_device_reduce", "all_reduce", "allreduce", "all_gather", "allgather", "reduce_scatter",
    "reducescatter", "all_to_all", "alltoall",
    /* DeepEP */
    "deep_ep::", "dpsk::ep::", NULL};

/* Inductor names a kernel after all operators of its part of the graph, but never fuses a
 * collective into it. */
static const char *const inductor_patterns[] = {
    "^triton_poi_fused", "^triton_red_fused", "^triton_per_fused", "^triton_tem_fused",
    "^triton_for_fused", "^triton_spl_fused", "^triton_unk_fused", NULL};

static const char *const copy_patterns[] = {"^Memcpy", "^Memset", "^dma", NULL};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Taking each piece between stars at its first occurrence never loses a match. */
bool kernel_name_matches(const char *pattern, const char *name)
{
    bool is_anchored = *pattern == '^';

    for (pattern += is_anchored;; pattern++, is_anchored = false) {
        size_t length = strcspn(pattern, "*");

        for (;
             length && ((*name ^ *pattern) & ~CASE_BIT || strncasecmp(name, pattern, length) != 0);
             name++)
            if (is_anchored || !*name)
                return false;
        name += length;
        pattern += length;
        if (!*pattern)
            return true;
    }
}

static bool matches_any(const char *const *patterns, const char *name)
{
    while (*patterns && !kernel_name_matches(*patterns, name))
        patterns++;
    return *patterns;
}

static enum site_kind kind_of_category(const char *category)
{
    static const struct {
        const char *category;
        enum site_kind kind;
    } kinds[] = {
        {"flow", KIND_FLOW},
        {"frame", KIND_FRAME},
        {"log", KIND_LOG},
        {"memory", KIND_MEMORY},
        {"lock", KIND_LOCK_HOLD},
        {"lock_wait", KIND_LOCK_WAIT},
        {"clock_sync", KIND_CLOCK_SYNC},
        {GPU_SPAN_CATEGORY, KIND_KERNEL},
        /* PyTorch's. Those with capitals are of 2021 and 2022. */
        {"gpu_memcpy", KIND_GPU_COPY},
        {"gpu_memset", KIND_GPU_COPY},
        {"Memcpy", KIND_GPU_COPY},
        {"Memset", KIND_GPU_COPY},
        {"gpu_user_annotation", KIND_GPU_ANNOTATION},
        {"cuda_sync", KIND_GPU_SYNC},
        {"cpu_op", KIND_OPERATOR},
        {"Operator", KIND_OPERATOR},
        {"cuda_runtime", KIND_LAUNCH},
        {"cuda_driver", KIND_LAUNCH},
        {"Runtime", KIND_LAUNCH},
        {"python_function", KIND_PYTHON_FUNCTION},
        {"Trace", KIND_PROFILER},
        {"overhead", KIND_PROFILER},
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(category, kinds[i].category) == 0)
            return kinds[i].kind;
    return strcasecmp(category, "kernel") == 0 ? KIND_KERNEL : KIND_SPAN;
}

const char *serving_step_series(const char *name)
{
    if (starts_with(name, SGLANG_SERIES "[") && fnmatch("*[[][A-Z][A-Z]*]", name, 0) == 0)
        return SGLANG_SERIES;
    return starts_with(name, VLLM_SERIES "_") &&
                   (fnmatch("*_context_[0-9]*_generation_[0-9]*", name, 0) == 0 ||
                    fnmatch("*_new_[0-9]*_cached_[0-9]*", name, 0) == 0)
               ? VLLM_SERIES
               : NULL;
}

int64_t profiler_step_number(const char *name)
{
    if (!starts_with(name, PYTORCH_SERIES "#"))
        return UNKNOWN;
    name += sizeof PYTORCH_SERIES;
    return *name && !name[strspn(name, "0123456789")] ? strtoll(name, NULL, 10) : UNKNOWN;
}

static enum site_kind kind_by_convention(const char *name, const char *category)
{
    enum site_kind kind = kind_of_category(category);

    if (kind == KIND_KERNEL && matches_any(inductor_patterns, name))
        return kind;
    if (kind == KIND_KERNEL || kind == KIND_GPU_COPY)
        return matches_any(communication_patterns, name) ? KIND_COMMUNICATION_KERNEL
               : matches_any(copy_patterns, name)        ? KIND_GPU_COPY
                                                         : kind;
    if (starts_with(name, PYTORCH_SERIES "#") && kind != KIND_FRAME && kind != KIND_GPU_ANNOTATION)
        return KIND_PROFILER_STEP;
    if (kind != KIND_SPAN)
        return kind;
    if (strcmp(category, OWN_CATEGORY) == 0 &&
        (strcmp(name, "clock sync") == 0 || strcmp(name, "clock grouping") == 0))
        return KIND_OWN_WORK;
    if (strcmp(category, NCCL_CATEGORY) == 0 && strcmp(name, "ncclCommInit") == 0)
        return KIND_NCCL_INIT;
    return strcmp(name, "step") == 0 || serving_step_series(name) ? KIND_STEP : KIND_SPAN;
}

struct meaning meaning_by_convention(const char *name, const char *category)
{
    return (struct meaning){.kind = (uint8_t)kind_by_convention(name, category)};
}

struct meaning meaning_in_own_trace(const char *name, const char *category)
{
    struct meaning meaning = meaning_by_convention(name, category);

    if (strcmp(category, "mpi") == 0 && (starts_with(name, "MPI_") || starts_with(name, "MPIX_")))
        return meaning_of_mpi_function(name);
    if (strcmp(category, NCCL_CATEGORY) == 0 && starts_with(name, "nccl") &&
        meaning.kind != KIND_NCCL_INIT)
        return (struct meaning){(uint8_t)nccl_function_named(name)->kind, LIBRARY_NCCL, 0};
    if (strcmp(category, "sample") == 0)
        meaning.kind = KIND_SAMPLE;
    else if (strcmp(category, "stack") == 0)
        meaning.kind = KIND_STACK_FRAME;
    else if (strcmp(category, "scheduling") == 0)
        meaning.kind = KIND_SCHEDULING;
    return meaning;
}

/* The build makes the rows from mpi/wrappers/functions.h. A name may end in a star. */
static bool find_mpi_function(const char *name, struct meaning *meaning)
{
    static const struct {
        const char *name;
        uint8_t kind;
        uint16_t traits;
    } functions[] = {
#include "mpi_kinds.inc"
    };

    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        size_t length = strcspn(functions[i].name, "*");

        if (strncmp(name, functions[i].name, length + !functions[i].name[length]) == 0) {
            *meaning = (struct meaning){functions[i].kind, LIBRARY_MPI, functions[i].traits};
            return true;
        }
    }
    return false;
}

static bool cut_ending(char *name, const char *ending)
{
    size_t length = strlen(name), size = strlen(ending);
    bool has_it = length > size && strcmp(name + length - size, ending) == 0;

    if (has_it)
        name[length - size] = '\0';
    return has_it;
}

/* "Ibcast" becomes "Bcast", and "File_iread" "File_read". */
static bool make_blocking(char *name)
{
    char *mark = starts_with(name, "File_i") || starts_with(name, "Comm_i") ? strchr(name, '_') + 1
                 : *name == 'I' && name[1] >= 'a' && name[1] <= 'z'         ? name
                                                                            : NULL;

    if (mark)
        memmove(mark, mark + 1, strlen(mark));
    if (mark == name)
        *name ^= CASE_BIT;
    return mark;
}

struct meaning meaning_of_mpi_function(const char *name)
{
    struct meaning meaning = {KIND_OTHER_CALL, LIBRARY_MPI, 0};
    char plain[FUNCTION_NAME_SIZE] = "";

    name = strchr(name, '_') + 1;
    memcpy(plain, name, strnlen(name, sizeof plain - 1));
    cut_ending(plain, "_c");
    bool is_found = find_mpi_function(plain, &meaning);
    if (strcmp(plain, "Session_init") != 0 && cut_ending(plain, "_init") &&
        (is_found || find_mpi_function(plain, &meaning)))
        meaning.traits |= CALL_IS_PERSISTENT;
    else if ((!is_found || meaning.kind == KIND_FILE_OTHER) && make_blocking(plain) &&
             find_mpi_function(plain, &meaning))
        meaning.traits |= CALL_IS_NONBLOCKING;
    return meaning;
}

const char *torch_backend_of(const char *name)
{
    static const char *const backends[] = {"nccl", "gloo", "mpi",  "ucc",  "xccl",
                                           "rccl", "hccl", "mccl", "ncclx"};
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz");

    for (size_t i = 0; name[length] == ':' && name[length + 1] != ':' && i < COUNT_OF(backends);
         i++)
        if (strncmp(name, backends[i], length) == 0 && !backends[i][length])
            return backends[i];
    return NULL;
}

static bool starts_with_but_for_underscores(const char *text, const char *start)
{
    for (; *start; text++, start++) {
        text += strspn(text, "_");
        start += strspn(start, "_");
        if ((*text | CASE_BIT) != *start)
            return false;
    }
    return true;
}

const struct torch_operation *torch_operation_named(const char *name)
{
    /* A name comes before those that it starts with. */
    static const struct torch_operation operations[] = {
        {"barrier", KIND_BARRIER, NULL, false, false},
        {"allreduce", KIND_ALL_TO_ALL, "ncclAllReduce", true, false},
        {"allgather", KIND_ALL_TO_ALL, "ncclAllGather", true, true},
        {"reduce_scatter", KIND_ALL_TO_ALL, "ncclReduceScatter", true, false},
        {"all_to_all", KIND_ALL_TO_ALL, "ncclAlltoAll", false, false},
        {"broadcast", KIND_ONE_TO_ALL, "ncclBroadcast", true, false},
        {"scatter", KIND_ONE_TO_ALL, "ncclScatter", false, false},
        {"reduce", KIND_ALL_TO_ONE, "ncclReduce", true, false},
        {"gather", KIND_ALL_TO_ONE, "ncclGather", true, true},
        {"send", KIND_SEND, "ncclSend", false, false},
        {"recv", KIND_RECEIVE, "ncclRecv", false, false},
    };

    if (torch_backend_of(name))
        name = strchr(name, ':') + 1;
    if (starts_with_but_for_underscores(name, "allreduce_barrier"))
        name = "barrier";
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (starts_with_but_for_underscores(name, operations[i].name))
            return &operations[i];
    return NULL;
}

bool is_torch_memory_event(const struct site *site)
{
    return strcmp(site_name(site), "[memory]") == 0;
}

bool names_give_meaning(const struct site *site)
{
    struct meaning stated = site_meaning(site);
    struct meaning by_names = meaning_in_own_trace(site_name(site), site_category(site));

    return memcmp(&stated, &by_names, sizeof stated) == 0;
}

void find_nccl_comms_by_name(struct process *process)
{
    for (size_t i = 0; i < process->threads.count; i++) {
        const struct thread *track = &process->threads.items[i];

        for (size_t at = 0; track->role == TRACK_ROLE_NCCL && at < process->comms.count; at++) {
            struct comm *comm = &process->comms.items[at];
            char id[COMM_ID_TEXT_SIZE], name[THREAD_NAME_SIZE];

            comm_id_text(comm->id, id);
            snprintf(name, sizeof name, "NCCL %.80s rank %d", comm->name ?: id, comm->own_rank);
            if (strcmp(name, track->name) == 0)
                comm->kind = COMM_OF_NCCL;
        }
    }
}

enum track_role track_role_by_name(const struct thread *thread)
{
    static const struct {
        const char *pattern;
        enum track_role role;
    } roles[] = {
        {"* *[0-9] samples", TRACK_ROLE_SAMPLES},
        {"* *[0-9] scheduling", TRACK_ROLE_SCHEDULING},
        {"usage", TRACK_ROLE_USAGE},
        {"GPU [0-9]* stream [0-9]*", TRACK_ROLE_GPU_STREAM},
        {"NCCL * rank [0-9]*", TRACK_ROLE_NCCL},
    };

    for (size_t i = 0; i < COUNT_OF(roles) && thread->kind == TRACK_NAMED; i++)
        if (fnmatch(roles[i].pattern, thread->name, 0) == 0)
            return roles[i].role;
    /* PyTorch's, in a trace that was merged from its files. */
    return thread->subprocess && fnmatch("stream [0-9]*", thread->name, 0) == 0
               ? TRACK_ROLE_GPU_STREAM
               : TRACK_ROLE_PROGRAM;
}
