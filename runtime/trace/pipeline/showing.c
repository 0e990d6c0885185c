#include "trace/pipeline/showing.h"

#include "trace/pipeline/job.h"
#include "trace/sources/samples/samples_reader.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    PID_DIGITS_SIZE = 24,
    SGLANG_PID_LIMIT = 1000
};

/* Pids read as ranks: rank 5 has pid 1005, and all its further ids also end in 005. Perfetto
 * treats pid 0 specially, and mixes up the names of threads whose ids are not unique. */
static int32_t id_in_rank(int32_t world_size, int32_t rank, size_t number)
{
    int32_t base = 1000;

    while (base < world_size)
        base *= 10;
    return base * (int32_t)(1 + number % (size_t)(INT32_MAX / base - 1)) + rank;
}

static char *formatted(const char *format, ...) PRINTF_LIKE(1);

static char *formatted(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

static const char *given_pid(const struct process *process, const struct subprocess *subprocess,
                             char digits[PID_DIGITS_SIZE])
{
    if (subprocess && *subprocess->pid_text)
        return subprocess->pid_text;
    snprintf(digits, PID_DIGITS_SIZE, "%" PRId64,
             subprocess ? subprocess->system_id : process->system_id);
    return digits;
}

static bool holds_samples(const struct subprocess *subprocess)
{
    return subprocess && strcmp(subprocess->pid_text, SAMPLES_PID_TEXT) == 0;
}

/* Kineto gives the CPU and all GPUs one name, and older viewers do not show their labels. */
static char *name_of(const struct job *job, const struct job_rank *rank,
                     const struct subprocess *subprocess)
{
    const struct process *process = rank->process;
    /* Zero-padded, because older viewers order processes by name. */
    int digits = snprintf(NULL, 0, "%02d", job->team->world_size - 1);
    const char *own = subprocess ? subprocess->name : process->name;
    const char *labels = subprocess ? subprocess->labels : "";
    char pid[PID_DIGITS_SIZE];

    if (holds_samples(subprocess))
        return formatted("samples of rank %0*d%s%s", MIN(digits, 10), process->rank,
                         *rank->label_text ? " " : "", rank->label_text);
    if (subprocess && !*own)
        own = given_pid(process, subprocess, pid);
    return formatted("%s%srank %0*d%s%s%s%s%s%s", rank->label_text, *rank->label_text ? " " : "",
                     MIN(digits, 10), process->rank, *process->host ? " " : "", process->host,
                     *own ? " " : "", own, *labels ? " " : "", labels);
}

/* SGLang's merger puts the label before the pid, and orders only low pids, which are GPUs. */
static bool show_as_sglang(struct shown_process *shown, const struct job *job,
                           const struct job_rank *rank, const struct subprocess *subprocess)
{
    static const int64_t weights[AXIS_COUNT] = {
        [AXIS_TP] = 100, [AXIS_PP] = 10000, [AXIS_EP] = 1000000, [AXIS_DP] = 100000000};
    char label[LABEL_TEXT_SIZE], digits[PID_DIGITS_SIZE];
    struct label no_padding = label_none();
    const char *pid = given_pid(rank->process, subprocess, digits);
    int64_t number = subprocess ? subprocess->system_id : rank->process->system_id;

    label_format(&rank->label, &no_padding, label);
    if (!*label && job->team->world_size > 1)
        snprintf(label, sizeof label, "[RANK%02d]", rank->process->rank);
    if (pid == digits && number < SGLANG_PID_LIMIT) {
        shown->sort_index = number;
        for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
            shown->sort_index += weights[axis] * MAX(rank->label.coordinate[axis], 0);
    } else if (subprocess && subprocess->sort_index != UNKNOWN) {
        shown->sort_index = subprocess->sort_index;
    }
    if (!strcmp(pid, EMPTY_PID_TEXT))
        pid = "";
    return (shown->pid_text = formatted("%s %s", *label ? label : "[Unknown]", pid));
}

/* The rank's own process is an empty shell if all its threads were imported. So are the GPUs of
 * other ranks, which PyTorch's profiler lists in each. NULL when memory runs out. */
static bool *find_shown_processes(const struct process *process)
{
    bool *is_shown = calloc(process->subprocesses.count + 1, sizeof *is_shown);

    for (size_t i = 0; is_shown && i < process->subprocesses.count; i++)
        is_shown[i + 1] = strncmp(process->subprocesses.items[i].labels, "GPU ", 4) != 0;
    for (size_t i = 0; is_shown && i < process->threads.count; i++)
        is_shown[process->threads.items[i].subprocess] = true;
    if (is_shown && !process->threads.count)
        is_shown[process->subprocesses.count > 0] = true;
    return is_shown;
}

/* Perfetto knows a main thread by an id equal to the pid. */
static bool number_threads(struct showing *showing, const struct job *job,
                           const struct process *process)
{
    bool *has_main_thread = calloc(showing->process_count, sizeof(bool));

    for (size_t i = 0; has_main_thread && i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.items[i];
        uint32_t owner = thread->subprocess;
        int64_t pid = owner ? process->subprocesses.items[owner - 1].system_id : process->system_id;
        bool is_main = thread->kind == TRACK_THREAD && pid && thread->system_id == pid &&
                       !has_main_thread[owner];

        has_main_thread[owner] |= is_main;
        showing->tids[i] =
            is_main ? showing->processes[owner].pid
                    : id_in_rank(job->team->world_size, process->rank, showing->process_count + i);
    }
    bool numbered = has_main_thread;
    free(has_main_thread);
    return numbered;
}

static bool describe_processes(struct showing *showing, const struct job *job,
                               const struct job_rank *rank, const struct label *largest,
                               const bool *is_shown)
{
    const struct process *process = rank->process;
    int32_t world_size = job->team->world_size;

    showing->process_count = process->subprocesses.count + 1;
    for (size_t i = 0; i < showing->process_count; i++) {
        const struct subprocess *subprocess = i ? &process->subprocesses.items[i - 1] : NULL;
        struct shown_process *shown = &showing->processes[i];

        shown->pid = id_in_rank(world_size, process->rank, i);
        shown->sort_index = label_sort_index(&rank->label, largest, process->rank, world_size);
        /* After all ranks, so that those stay next to each other. */
        if (holds_samples(subprocess))
            shown->sort_index = INT32_MAX - world_size + process->rank;
        shown->labels = subprocess ? subprocess->labels : "";
        if ((is_shown[i] || (i && job->input->sglang_pids)) &&
            !(shown->name = name_of(job, rank, subprocess)))
            return false;
        if (job->input->sglang_pids && shown->name && !show_as_sglang(shown, job, rank, subprocess))
            return false;
    }
    return true;
}

bool showing_start(struct showing *showing, const struct job *job, const struct job_rank *rank,
                   const struct label *largest)
{
    const struct process *process = rank->process;
    bool *is_shown = find_shown_processes(process);

    showing->processes = calloc(process->subprocesses.count + 1, sizeof *showing->processes);
    showing->tids = calloc(process->threads.count + 1, sizeof *showing->tids);
    bool is_started = is_shown && showing->processes && showing->tids &&
                      describe_processes(showing, job, rank, largest, is_shown) &&
                      number_threads(showing, job, process);

    free(is_shown);
    return is_started;
}

void showing_free(struct showing *showing)
{
    for (size_t i = 0; i < showing->process_count; i++) {
        free(showing->processes[i].name);
        free(showing->processes[i].pid_text);
    }
    free(showing->processes);
    free(showing->tids);
}
