#include "trace/model/meaning_words.h"

#include <string.h>

static const char *const libraries[] = {"", "mpi", "nccl", "torch", "posix", "openmp"};
static const char *const traits[] = {"nonblocking",   "persistent", "sizes_differ", "takes_any",
                                     "collective_io", "may_wait",   "only_enqueues"};
static const char *const roles[] = {"program", "samples",    "scheduling",
                                    "usage",   "gpu_stream", "nccl"};
static const char *const comm_kinds[] = {"mpi", "nccl", "torch", "window", "file"};
static const char *const kinds[] = {
    [KIND_SPAN] = "span",
    [KIND_OWN_WORK] = "own_work",
    [KIND_FLOW] = "flow",
    [KIND_FRAME] = "frame",
    [KIND_STEP] = "step",
    [KIND_PROFILER_STEP] = "profiler_step",
    [KIND_LOG] = "log",
    [KIND_MEMORY] = "memory",
    [KIND_LOCK_HOLD] = "lock_hold",
    [KIND_LOCK_WAIT] = "lock_wait",
    [KIND_CLOCK_SYNC] = "clock_sync",
    [KIND_NCCL_INIT] = "nccl_init",
    [KIND_SAMPLE] = "sample",
    [KIND_STACK_FRAME] = "stack_frame",
    [KIND_SCHEDULING] = "scheduling",
    [KIND_KERNEL] = "kernel",
    [KIND_COMMUNICATION_KERNEL] = "communication_kernel",
    [KIND_GPU_COPY] = "gpu_copy",
    [KIND_GPU_ANNOTATION] = "gpu_annotation",
    [KIND_GPU_SYNC] = "gpu_sync",
    [KIND_OPERATOR] = "operator",
    [KIND_LAUNCH] = "launch",
    [KIND_PYTHON_FUNCTION] = "python_function",
    [KIND_PROFILER] = "profiler",
    [KIND_OTHER_CALL] = "other_call",
    [KIND_INIT] = "init",
    [KIND_FINALIZE] = "finalize",
    [KIND_ABORT] = "abort",
    [KIND_SEND] = "send",
    [KIND_RECEIVE] = "receive",
    [KIND_EXCHANGE] = "exchange",
    [KIND_PROBE] = "probe",
    [KIND_START] = "start",
    [KIND_WAIT] = "wait",
    [KIND_POLL] = "poll",
    [KIND_BARRIER] = "barrier",
    [KIND_CONSTRUCTOR] = "constructor",
    [KIND_ALL_TO_ALL] = "all_to_all",
    [KIND_ONE_TO_ALL] = "one_to_all",
    [KIND_ALL_TO_ONE] = "all_to_one",
    [KIND_SCAN] = "scan",
    [KIND_NEIGHBOUR_COLLECTIVE] = "neighbour_collective",
    [KIND_OTHER_COLLECTIVE] = "other_collective",
    [KIND_WINDOW_CREATE] = "window_create",
    [KIND_WINDOW_FREE] = "window_free",
    [KIND_WINDOW_FENCE] = "window_fence",
    [KIND_WINDOW_POST] = "window_post",
    [KIND_WINDOW_START] = "window_start",
    [KIND_WINDOW_COMPLETE] = "window_complete",
    [KIND_WINDOW_WAIT] = "window_wait",
    [KIND_WINDOW_LOCK] = "window_lock",
    [KIND_WINDOW_UNLOCK] = "window_unlock",
    [KIND_WINDOW_FLUSH] = "window_flush",
    [KIND_WINDOW_PUT] = "window_put",
    [KIND_WINDOW_GET] = "window_get",
    [KIND_WINDOW_ACCUMULATE] = "window_accumulate",
    [KIND_FILE_OPEN] = "file_open",
    [KIND_FILE_CLOSE] = "file_close",
    [KIND_FILE_READ] = "file_read",
    [KIND_FILE_WRITE] = "file_write",
    [KIND_FILE_OTHER] = "file_other",
    [KIND_PARALLEL_REGION] = "parallel_region",
    [KIND_WINDOW_SYNC] = "window_sync",
    [KIND_CONTROL] = "control",
};

_Static_assert(COUNT_OF(libraries) == LIBRARY_COUNT && COUNT_OF(traits) == CALL_TRAIT_COUNT &&
                   COUNT_OF(roles) == TRACK_ROLE_COUNT && COUNT_OF(comm_kinds) == COMM_KIND_COUNT &&
                   COUNT_OF(kinds) == KIND_COUNT,
               "each has its word");

/* `count` if it is not among them. */
static size_t place_of(const char *const *words, size_t count, const char *word, size_t length)
{
    size_t place = 0;

    while (place < count && (strncmp(words[place], word, length) != 0 || words[place][length]))
        place++;
    return place;
}

const char *meaning_text(struct meaning meaning, char text[MEANING_TEXT_SIZE])
{
    char *at = text;

    meaning = meaning_made_valid(meaning);
    if (meaning.library)
        at = stpcpy(stpcpy(at, libraries[meaning.library]), " ");
    at = stpcpy(at, kinds[meaning.kind]);
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (meaning.traits >> i & 1)
            at = stpcpy(stpcpy(at, " "), traits[i]);
    return text;
}

bool meaning_parse(const char *text, struct meaning *meaning)
{
    struct meaning found = {.kind = KIND_UNSTATED};

    for (size_t length, place; *(text += strspn(text, " ")); text += length) {
        length = strcspn(text, " ");
        if ((place = place_of(kinds, KIND_COUNT, text, length)) < KIND_COUNT)
            found.kind = (uint8_t)place;
        else if ((place = place_of(libraries, LIBRARY_COUNT, text, length)) < LIBRARY_COUNT)
            found.library = (uint8_t)place;
        else if ((place = place_of(traits, CALL_TRAIT_COUNT, text, length)) < CALL_TRAIT_COUNT)
            found.traits |= (uint16_t)(1U << place);
    }
    if (found.kind == KIND_UNSTATED && !found.library)
        return false;
    *meaning = meaning_made_valid(found);
    return true;
}

const char *track_role_word(enum track_role role)
{
    return roles[role];
}

const char *comm_kind_word(enum comm_kind kind)
{
    return comm_kinds[kind];
}

enum track_role track_role_of_word(const char *word)
{
    return word ? place_of(roles, TRACK_ROLE_COUNT, word, strlen(word)) % TRACK_ROLE_COUNT : 0;
}

enum comm_kind comm_kind_of_word(const char *word)
{
    return word ? place_of(comm_kinds, COMM_KIND_COUNT, word, strlen(word)) % COMM_KIND_COUNT : 0;
}
