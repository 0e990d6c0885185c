/* simulated_nccl VERSION: plays NCCL's part towards a profiler plugin, with no GPU. It follows the
 * script `script-RANK`, which tests/support/nccl.py writes and explains.
 *
 * Descriptors are built from NCCL's raw offsets, so that a mistake in the plugin's structs shows.
 * The clocks are simulated too: each thread's read what the script says, whatever the load. */
#include <rankweave.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef HAS_MPI
#include <mpi.h>
#endif

#define INTERPOSED __attribute__((visibility("default")))

enum {
    WORD_LIMIT = 12,
    COMM_LIMIT = 16,
    FUNCTION_LIMIT = 8,
    CHANNEL_LIMIT = 64,
    QUEUE_SIZE = 256
};

enum event_type {
    GROUP = 1,
    COLL = 2,
    P2P = 4,
    KERNEL_CHANNEL = 64,
    GROUP_API = 256,
    COLL_API = 512,
    P2P_API = 1024,
    KERNEL_LAUNCH = 2048
};

struct line {
    char text[512];
    char *words[WORD_LIMIT]; /* the time, the command and its arguments */
};

static struct comm {
    void *context;
    int rank;
    char functions[FUNCTION_LIMIT][32];
    uint64_t sequences[FUNCTION_LIMIT];
    void *captured_call;
} comms[COMM_LIMIT];

static struct operation {
    struct comm *comm;
    void *handle, *group, *group_call;
    void **channels;
    bool is_timed;
} * operations;

static int version, mask;
static char **arguments;
static bool has_unposted_call;
static void *const *plugin;
static _Thread_local int64_t now_ns, next_ns;

static int64_t number_in(const char *variable)
{
    return getenv(variable) ? strtoll(getenv(variable), NULL, 10) : 0;
}

/* MPI needs the real CLOCK_MONOTONIC. Against a real CPU clock, the script's time would seem to
 * pass off the CPU. This one stands still within a line, so the recorder finds it too coarse to
 * use. */
static bool is_simulated(clockid_t clock)
{
    return clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_REALTIME ||
           clock == CLOCK_THREAD_CPUTIME_ID || (clock == CLOCK_MONOTONIC && getenv("RANK"));
}

INTERPOSED int clock_gettime(clockid_t clock, struct timespec *time)
{
    /* A thread's real time without a CPU has no place in simulated time. */
    if (clock < 0)
        return -1;
    if (!is_simulated(clock))
        return (int)syscall(SYS_clock_gettime, clock, time);
    int64_t ns = (now_ns ? now_ns : number_in("SIMULATED_START_NS")) +
                 (clock == CLOCK_REALTIME ? number_in("SIMULATED_WALL_NS") : 0);
    *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    if (clock == CLOCK_MONOTONIC_RAW && next_ns > now_ns)
        now_ns = next_ns;
    return 0;
}

/* A time namespace of its own makes a host's clock differ from the others'. */
INTERPOSED ssize_t readlink(const char *restrict path, char *restrict target, size_t size)
{
    const char *host = getenv("SIMULATED_HOST");

    return host && strcmp(path, "/proc/self/ns/time") == 0
               ? snprintf(target, size, "%s", host)
               : syscall(SYS_readlinkat, AT_FDCWD, path, target, size);
}

static int64_t shared_memory_mb = 1 << 16;

INTERPOSED int statvfs(const char *restrict path, struct statvfs *restrict status)
{
    int (*real)(const char *, struct statvfs *) = dlsym(RTLD_NEXT, "statvfs");

    if (strcmp(path, "/dev/shm") != 0)
        return real(path, status);
    *status = (struct statvfs){
        .f_frsize = 1 << 20, .f_blocks = 1 << 16, .f_bavail = (fsblkcnt_t)shared_memory_mb};
    return 0;
}

static void need(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "simulated_nccl: %s\n", what);
    _exit(1);
}

#define CALL(offset, parameters, ...) \
    need(((int(*) parameters)plugin[(offset) / 8])(__VA_ARGS__) == 0, "a callback failed")
#define PUT(descriptor, offset, type, value) \
    memcpy((descriptor) + (offset), &(type){(type)(value)}, sizeof(type))

static uint64_t number(const struct line *line, int word)
{
    return strtoull(line->words[word], NULL, 10);
}

static const char *text(const struct line *line, int word)
{
    return strcmp(line->words[word], "NULL") == 0 ? NULL : line->words[word];
}

/* All that NCCL does not set is rubbish. */
static unsigned char *new_descriptor(enum event_type type, void *parent, int rank)
{
    size_t size = version == 4 ? 104 : 112;
    unsigned char *descriptor = memset(malloc(size), 0xa5, size);

    if (version == 4)
        PUT(descriptor, 0, uint8_t, type);
    else
        PUT(descriptor, 0, uint64_t, type);
    PUT(descriptor, 8, void *, parent);
    PUT(descriptor, 16, int, rank);
    return descriptor;
}

static void *start_event(const struct comm *comm, unsigned char *descriptor)
{
    void *handle = &handle;

    CALL(16, (void *, void **, void *), comm->context, &handle, descriptor);
    need(handle != &handle, "the handle was not written");
    free(descriptor);
    return handle;
}

static void stop_event(void *handle)
{
    if (handle)
        CALL(24, (void *), handle);
}

static void record_state(void *handle, int state, const uint64_t *argument)
{
    if (handle)
        CALL(32, (void *, int, const void *), handle, state, argument);
}

static void load_plugin(void)
{
    const char *name = getenv("NCCL_PROFILER_PLUGIN");
    char other_name[256], symbol[32];

    need(name, "NCCL_PROFILER_PLUGIN is not set");
    snprintf(other_name, sizeof other_name, "libnccl-profiler-%s.so", name);
    snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    library = library ? library : dlopen(other_name, RTLD_NOW | RTLD_LOCAL);
    need(library && (plugin = dlsym(library, symbol)), "no plugin");
    /* As NCCL does with its last communicator. Threads may outlive that. */
    dlclose(library);
}

/* COMM HASH NAME SIZE RANK */
static void init(const struct line *line)
{
    struct comm *comm = &comms[number(line, 2)];
    int size = (int)number(line, 5);

    if (!plugin)
        load_plugin();
    comm->rank = (int)number(line, 6);
    if (version == 4)
        CALL(8, (void **, int *, const char *, uint64_t, int, int, int, void *), &comm->context,
             &mask, text(line, 4), number(line, 3), 1, size, comm->rank, NULL);
    else
        CALL(8, (void **, uint64_t, int *, const char *, int, int, int, void *), &comm->context,
             number(line, 3), &mask, text(line, 4), 1, size, comm->rank, NULL);
    need((mask & (COLL | P2P)) == (COLL | P2P), "the mask");
}

static uint64_t *sequence_of(struct comm *comm, const char *function)
{
    int index = 0;

    while (*comm->functions[index] && strcmp(comm->functions[index], function) != 0)
        need(++index < FUNCTION_LIMIT, "too many functions");
    snprintf(comm->functions[index], sizeof *comm->functions, "%s", function);
    return &comm->sequences[index];
}

/* The events of the program's call, which version 4 lacks. */
static void *call_api(struct operation *operation, enum event_type type, bool is_captured,
                      const struct line *line)
{
    const struct comm *comm = operation->comm;

    if (version == 4)
        return NULL;
    operation->group_call = start_event(comm, new_descriptor(GROUP_API, NULL, 0));
    record_state(operation->group_call, 23, NULL);
    unsigned char *descriptor = new_descriptor(type, operation->group_call, 0);
    PUT(descriptor, 24, const char *, line ? text(line, 4) : "AllReduce");
    PUT(descriptor, 32, size_t, line ? number(line, 5) : 1);
    PUT(descriptor, 40, const char *, line ? text(line, 6) : "ncclInt8");
    if (type == COLL_API)
        PUT(descriptor, 48, int, line ? number(line, 7) : 0);
    PUT(descriptor, type == COLL_API ? 64 : 56, uint8_t, is_captured);
    void *call = start_event(comm, descriptor);
    stop_event(call);
    record_state(operation->group_call, 24, NULL);
    stop_event(start_event(comm, new_descriptor(KERNEL_LAUNCH, operation->group_call, 0)));
    return call;
}

/* OPERATION COMM FUNCTION COUNT TYPE PEER CHANNELS ALGORITHM PROTOCOL LEAD */
static void enqueue(const struct line *line, bool is_replay)
{
    struct operation *operation = &operations[number(line, 2)];
    struct comm *comm = operation->comm = &comms[number(line, 3)];
    bool is_p2p = !strcmp(line->words[4], "Send") || !strcmp(line->words[4], "Recv");

    now_ns -= (int64_t)number(line, 11);
    void *call = is_replay ? comm->captured_call
                           : call_api(operation, is_p2p ? P2P_API : COLL_API, false, line);
    now_ns += (int64_t)number(line, 11);
    if (!strcmp(line->words[1], "hidden"))
        return;
    operation->is_timed = mask & KERNEL_CHANNEL;
    operation->group = start_event(comm, new_descriptor(GROUP, NULL, 0));
    unsigned char *descriptor =
        new_descriptor(is_p2p ? P2P : COLL, version == 4 ? operation->group : call, comm->rank);
    if (is_p2p) {
        PUT(descriptor, 24, const char *, text(line, 4));
        PUT(descriptor, 40, const char *, text(line, 6));
        PUT(descriptor, 48, size_t, number(line, 5));
        PUT(descriptor, 56, int, number(line, 7));
        if (version > 4)
            PUT(descriptor, 60, uint8_t, number(line, 8));
    } else {
        uint64_t *sequence = sequence_of(comm, line->words[4]);

        PUT(descriptor, 24, uint64_t, *sequence);
        PUT(descriptor, 32, const char *, text(line, 4));
        PUT(descriptor, 56, size_t, number(line, 5));
        PUT(descriptor, 64, int, number(line, 7));
        PUT(descriptor, 72, const char *, text(line, 6));
        PUT(descriptor, 80, uint8_t, number(line, 8));
        PUT(descriptor, 88, const char *, text(line, 9));
        PUT(descriptor, 96, const char *, text(line, 10));
        *sequence += !is_replay || operation->group || call;
    }
    operation->handle = start_event(comm, descriptor);
}

static void end_enqueueing(const struct operation *operation)
{
    stop_event(operation->handle);
    stop_event(operation->group);
    stop_event(operation->group_call);
}

/* OPERATION CHANNEL GPU_TIME */
static void report_channel(const struct line *line, bool is_start)
{
    struct operation *operation = &operations[number(line, 2)];
    uint64_t channel = number(line, 3), gpu_ns = number(line, 4);

    if (!operation->is_timed)
        return;
    if (!is_start) {
        record_state(operation->channels[channel], 22, &gpu_ns);
        stop_event(operation->channels[channel]);
        return;
    }
    unsigned char *descriptor = new_descriptor(KERNEL_CHANNEL, operation->handle, 0);
    PUT(descriptor, 24, uint8_t, channel);
    PUT(descriptor, 32, uint64_t, gpu_ns);
    if (!operation->channels)
        operation->channels = calloc(CHANNEL_LIMIT, sizeof(void *));
    operation->channels[channel] = start_event(operation->comm, descriptor);
}

static bool is(const struct line *line, const char *command)
{
    return strcmp(line->words[1], command) == 0;
}

static void split(struct line *line)
{
    char *rest = NULL;

    for (int i = 0; i < WORD_LIMIT; i++)
        line->words[i] = strtok_r(i ? NULL : line->text, "\t\n", &rest);
    now_ns = (int64_t)number(line, 0);
}

/* A thread of NCCL's or CUDA's, which takes lines from the main one. */
static struct helper {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool is_started;
    size_t given, done;
    struct line queue[QUEUE_SIZE];
} proxy = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .given = 0},
  graph_callbacks = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .given = 0};

static void *help(void *argument)
{
    struct helper *helper = argument;

    for (size_t next = 0;; next++) {
        pthread_mutex_lock(&helper->mutex);
        helper->done = next;
        if (helper->given == next)
            pthread_cond_broadcast(&helper->changed);
        while (helper->given == next)
            pthread_cond_wait(&helper->changed, &helper->mutex);
        pthread_mutex_unlock(&helper->mutex);
        struct line *line = &helper->queue[next % QUEUE_SIZE];
        split(line);
        if (is(line, "replay")) {
            enqueue(line, true);
            end_enqueueing(&operations[number(line, 2)]);
        } else {
            report_channel(line, is(line, "start"));
        }
    }
    return NULL;
}

static void wait_for(struct helper *helper)
{
    pthread_mutex_lock(&helper->mutex);
    pthread_cond_broadcast(&helper->changed);
    while (helper->done < helper->given)
        pthread_cond_wait(&helper->changed, &helper->mutex);
    pthread_mutex_unlock(&helper->mutex);
}

static void hand_to(struct helper *helper, const struct line *line)
{
    pthread_t thread;

    if (!helper->is_started)
        need(pthread_create(&thread, NULL, help, helper) == 0, "no thread");
    helper->is_started = true;
    if (helper->given % QUEUE_SIZE == 0)
        wait_for(helper);
    helper->queue[helper->given % QUEUE_SIZE] = *line;
    pthread_mutex_lock(&helper->mutex);
    if (++helper->given % 32 == 0)
        pthread_cond_broadcast(&helper->changed);
    pthread_mutex_unlock(&helper->mutex);
}

/* [END]: the call then reads that time, after the first. */
static void call_mpi(const struct line *line)
{
#ifdef HAS_MPI
    next_ns = line->words[2] ? (int64_t)number(line, 2) : 0;
    if (is(line, "MPI_Init"))
        MPI_Init(NULL, NULL);
    else if (is(line, "MPI_Barrier"))
        MPI_Barrier(MPI_COMM_WORLD);
    else
        MPI_Finalize();
#else
    need(!line, "this build has no MPI");
#endif
}

static void *post_later(void *argument)
{
    struct operation *operation = argument;

    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    unsigned char *descriptor = new_descriptor(COLL, operation->handle, 0);
    memset(descriptor + 24, 0, 80);
    operation->group = start_event(operation->comm, new_descriptor(GROUP, NULL, 0));
    operation->handle = start_event(operation->comm, descriptor);
    __atomic_store_n(&has_unposted_call, false, __ATOMIC_SEQ_CST);
    end_enqueueing(operation);
    return NULL;
}

/* COMM: a direct call while a graph runs, which NCCL posts later from a callback. */
static void defer(const struct line *line)
{
    static struct operation operation;
    pthread_t thread;

    operation.comm = &comms[number(line, 2)];
    operation.handle = call_api(&operation, COLL_API, false, NULL);
    has_unposted_call = true;
    need(pthread_create(&thread, NULL, post_later, &operation) == 0, "no thread");
    pthread_detach(thread);
}

static void play(const char *script_name);

/* SCRIPT HOW: starts a worker as Python's multiprocessing does, by "fork" or by "spawn". */
static void start_worker(const struct line *line)
{
    if (fork())
        return;
    if (strcmp(line->words[3], "fork") == 0) {
        play(line->words[2]);
        _exit(0);
    }
    setenv("SIMULATED_SCRIPT", line->words[2], 1);
    execv(arguments[0], arguments);
    need(false, "no worker");
}

/* The child goes on with the script. */
static void exit_after_child(void)
{
    int status = 1;

    need(wait(&status) > 0 && status == 0, "the child failed");
    exit(0);
}

/* These come after all that the proxy thread was given. */
static void obey_in_turn(const struct line *line)
{
    wait_for(&proxy);
    if (is(line, "finalize") && comms[number(line, 2)].context)
        CALL(40, (void *), comms[number(line, 2)].context);
    else if (is(line, "kill"))
        raise(SIGKILL);
    else if (is(line, "enable"))
        need(rankweave_enable(line->words[2]) == 0, "rankweave_enable failed");
    else if (is(line, "disable"))
        need(rankweave_disable() == 0, "rankweave_disable failed");
    else if (is(line, "say"))
        need(puts(line->words[2]) >= 0 && fflush(stdout) == 0, "no output");
    else if (is(line, "fork") && fork())
        exit_after_child();
    else if (is(line, "worker"))
        start_worker(line);
    else if (is(line, "wait"))
        need(wait(NULL) > 0, "no worker to wait for");
    else if (is(line, "metadata"))
        rankweave_set_metadata((rankweave_arg[]){rankweave_string(line->words[2], line->words[3])},
                               1);
    else if (is(line, "shared_memory"))
        shared_memory_mb = (int64_t)number(line, 2);
    else if (is(line, "mask"))
        need(puts(mask & KERNEL_CHANNEL ? "timed" : "untimed") >= 0, "no output");
    else if (is(line, "defer"))
        defer(line);
    else if (is(line, "hang"))
        pause();
    else if (strncmp(line->words[1], "MPI_", 4) == 0)
        call_mpi(line);
}

static void obey(const struct line *given)
{
    struct line line = *given;

    split(&line);
    if (is(&line, "start") || is(&line, "end")) {
        hand_to(&proxy, given);
    } else if (is(&line, "replay")) {
        hand_to(&graph_callbacks, given);
        wait_for(&graph_callbacks);
    } else if (is(&line, "init")) {
        init(&line);
    } else if (is(&line, "capture")) {
        struct operation captured = {.comm = &comms[number(&line, 2)]};

        captured.comm->captured_call = call_api(&captured, COLL_API, true, NULL);
        need(!__atomic_load_n(&has_unposted_call, __ATOMIC_SEQ_CST), "a call is counted twice");
        end_enqueueing(&captured);
    } else if (is(&line, "enqueue") || is(&line, "hidden")) {
        enqueue(&line, false);
    } else if (is(&line, "enqueued")) {
        end_enqueueing(&operations[number(&line, 2)]);
    } else if (is(&line, "push")) {
        rankweave_begin_named(line.words[2], NULL);
    } else if (is(&line, "kernel")) {
        rankweave_add_slice("stream", line.words[2], "kernel", (int64_t)number(&line, 3),
                            (int64_t)number(&line, 4), NULL, 0);
    } else if (is(&line, "pop")) {
        rankweave_end();
    } else {
        obey_in_turn(&line);
    }
}

static void play(const char *script_name)
{
    FILE *script = fopen(script_name, "r");
    struct line line;

    need(script && fgets(line.text, sizeof line.text, script), "no script");
    operations = calloc(strtoull(line.text, NULL, 10) + 1, sizeof *operations);
    while (fgets(line.text, sizeof line.text, script))
        obey(&line);
    fclose(script);
    wait_for(&proxy);
}

int main(int argc, char **argv)
{
    char name[64];

    need(argc == 2, "usage: simulated_nccl VERSION");
    arguments = argv;
    version = (int)strtol(argv[1], NULL, 10);
    snprintf(name, sizeof name, "script-%d",
             (int)(number_in("RANK") + number_in("OMPI_COMM_WORLD_RANK") + number_in("PMI_RANK")));
    play(getenv("SIMULATED_SCRIPT") ?: name);
    return 0;
}
