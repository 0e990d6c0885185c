/* api_script WORD...: makes one call of the API for each word, such as `enable=t.json`, `span=a` or
 * `disable`, and prints what those return that return something. The words between `{` and `}` are
 * a forked child's. A first word of `stack=KB` runs the rest on a thread with that much stack. */
#include <rankweave.h>

#include <fcntl.h>
#include <locale.h>
#ifdef HAS_MPI
#include <mpi.h>
#endif
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static const char *word, *value;
static int64_t asked_ns;
static pthread_t busy_threads[3];
static bool busy_threads_stop;

static bool is(const char *name)
{
    size_t length = strcspn(word, "=");

    value = word[length] ? word + length + 1 : NULL;
    return length == strlen(name) && strncmp(word, name, length) == 0;
}

static long number(void)
{
    return value ? strtol(value, NULL, 10) : 0;
}

static const char *after_colon(void)
{
    return strchr(value, ':') + 1;
}

static void report(int error)
{
    printf("%s\n", error ? strerrorname_np(error) : "ok");
}

static void enable_descriptor(void)
{
    bool is_stdout = strcmp(after_colon(), "-") == 0;
    int fd = is_stdout ? dup(STDOUT_FILENO) : open(after_colon(), O_WRONLY | O_CREAT, 0666);
    int error = rankweave_enable_fd(fd, (rankweave_format)number());

    if (!is_stdout)
        report(error);
    close(fd);
}

static void drain(void)
{
    char *events = rankweave_drain();
    FILE *file = fopen(value, "w");

    fputs(events ? events : "null", file);
    fclose(file);
    free(events);
}

static void add_file(void)
{
    static char text[1 << 20];
    FILE *file = fopen(value, "r");

    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    report(rankweave_add_events(text));
}

static bool control(void)
{
    if (is("enable"))
        report(rankweave_enable(value));
    else if (is("append"))
        report(rankweave_enable_as(value, RANKWEAVE_FORMAT_JSON_ARRAY));
    else if (is("enable_fd")) /* FORMAT:PATH */
        enable_descriptor();
    else if (is("disable"))
        report(rankweave_disable());
    else if (is("flush"))
        report(rankweave_flush());
    else if (is("state"))
        printf("%d%d%d\n", rankweave_is_enabled(), rankweave_can_enable(),
               rankweave_is_controllable());
    else if (is("categories"))
        rankweave_set_categories(value);
    else if (is("drain"))
        drain();
    else if (is("add"))
        add_file();
    else
        return false;
    return true;
}

static void *keep_busy(void *unused)
{
    while (!__atomic_load_n(&busy_threads_stop, __ATOMIC_RELAXED)) {
        RANKWEAVE_SPAN("busy");
        RANKWEAVE_ARGS(rankweave_string("state", "at work"));
        for (int i = 0; i < 10; i++) {
            RANKWEAVE_SPAN("inner");
        }
        usleep(50);
    }
    return unused;
}

/* A name's category is what comes before its dot. */
static void begin(const char *name)
{
    char category[64];

    snprintf(category, sizeof category, "%.*s", (int)strcspn(name, "."), name);
    rankweave_begin_named(name, strchr(name, '.') ? category : NULL);
}

static void record_many(long count)
{
    static int64_t next;

    while (count--) {
        RANKWEAVE_SPAN("many");
        RANKWEAVE_ARGS(rankweave_int("n", next++));
    }
}

static void record_names(long count)
{
    char name[32];

    while (count--) {
        snprintf(name, sizeof name, "name %ld", count);
        RANKWEAVE_SPAN_NAMED(NULL, name);
    }
}

static void *record_once_and_idle(void *barrier)
{
    rankweave_instant("idle", NULL, NULL, 0);
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

static void start_idle_threads(long count)
{
    static pthread_barrier_t barrier;
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    while (count--)
        pthread_create(&thread, NULL, record_once_and_idle, &barrier);
    pthread_barrier_wait(&barrier);
}

/* The descriptor stays open. */
static void write_file(void)
{
    static const char block[1024];
    int fd = open(after_colon(), O_WRONLY | O_CREAT | O_APPEND, 0666), error = fd < 0 ? errno : 0;

    for (long kb = number(); !error && kb; kb--)
        error = write(fd, block, sizeof block) == sizeof block ? 0 : ENOSPC;
    report(error);
}

static void give_slice(void)
{
    struct timespec now;
    char *rest;

    clock_gettime(*word == 'u' ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
    static int64_t bases[2];
    int64_t *base = &bases[*word == 'u'];
    *base = *base ? *base : now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    int64_t from_us = strtol(value, &rest, 10), to_us = strtol(rest + 1, NULL, 10);
    rankweave_add_slice("device", word, NULL, *base + from_us * 1000, *base + to_us * 1000, NULL,
                        0);
}

static bool record(void)
{
    rankweave_arg arg = rankweave_float("ratio", 0.1);

    if (is("begin") || is("span"))
        begin(value);
    if (is("end") || is("span"))
        rankweave_end();
    else if (is("ratio"))
        rankweave_span_args(&arg, 1);
    else if (is("instant"))
        rankweave_instant(value, NULL, NULL, 0);
    else if (is("many"))
        record_many(number());
    else if (is("names"))
        record_names(number());
    else if (is("log"))
        rankweave_logf(RANKWEAVE_LEVEL_INFO, "%s %.1f", value, 0.5);
    else if (is("slice") || is("unix_slice")) /* FROM:TO, in microseconds from the first */
        give_slice();
    else if (is("async_begin"))
        rankweave_async_begin("request", NULL, (uint64_t)number(), NULL, 0);
    else if (is("async_end"))
        rankweave_async_end("request", NULL, (uint64_t)number(), NULL, 0);
    else if (is("name"))
        rankweave_set_process_name(value);
    else if (is("ask"))
        asked_ns = rankweave_now_ns();
    else if (is("sync"))
        rankweave_clock_sync(value);
    else if (is("sync_issued"))
        rankweave_clock_sync_issued(value, asked_ns);
    else
        return is("begin");
    return true;
}

static void start_program(void)
{
    pid_t child = fork();

    if (!child)
        _exit(execl("/proc/self/exe", "api_script", "span=started", NULL));
    waitpid(child, NULL, 0);
}

static bool behave(void)
{
    struct timespec now;

    if (is("snapshot") && clock_gettime(CLOCK_REALTIME, &now) == 0)
        rankweave_clock_snapshot(value, now.tv_sec * INT64_C(1000000000) + now.tv_nsec);
    else if (is("start_threads"))
        for (int i = 0; i < 3; i++)
            pthread_create(&busy_threads[i], NULL, keep_busy, NULL);
    else if (is("stop_threads")) {
        __atomic_store_n(&busy_threads_stop, true, __ATOMIC_RELAXED);
        for (int i = 0; i < 3; i++)
            pthread_join(busy_threads[i], NULL);
    } else if (is("touch"))
        close(open(value, O_WRONLY | O_CREAT, 0666));
    else if (is("await"))
        while (access(value, F_OK) != 0)
            usleep(200);
    else if (is("copy")) /* FROM:TO; a trace is replaced by renaming, so a link keeps it as it is */
        return link(strndupa(value, strcspn(value, ":")), after_colon()) == 0;
    else if (is("idle_threads"))
        start_idle_threads(number());
    else if (is("write")) /* KB:PATH */
        write_file();
    else if (is("remove"))
        return unlink(value) == 0;
    else if (is("start")) /* another program, which records one span */
        start_program();
    else if (is("close_stderr"))
        close(STDERR_FILENO);
    else if (is("sleep"))
        usleep((useconds_t)number());
    else if (is("cd"))
        return chdir(value) == 0;
    else if (is("locale"))
        return setlocale(LC_ALL, value);
    else if (is("wait"))
        while (wait(NULL) > 0)
            continue;
    else if (is("quit"))
        _exit(0);
    else if (is("die"))
        raise(SIGKILL);
#ifdef HAS_MPI
    else if (is("mpi_init"))
        MPI_Init(NULL, NULL);
    else if (is("barrier"))
        MPI_Barrier(MPI_COMM_WORLD);
    else if (is("mpi_finalize"))
        MPI_Finalize();
#endif
    else
        return false;
    return true;
}

static int obey(char **words)
{
    int skipped_depth = 0;

    while ((word = *words++)) {
        if (skipped_depth)
            skipped_depth += is("{") - is("}");
        else if (is("{"))
            skipped_depth = fork() != 0;
        else if (is("}"))
            return 0;
        else if (!control() && !record() && !behave())
            return fprintf(stderr, "cannot do %s\n", word), 2;
    }
    return 0;
}

static void *obey_and_exit(void *words)
{
    exit(obey(words));
}

static void obey_in_coroutine(char **words)
{
    obey(words);
}

/* Fails if anything is written below the coroutine's stack. */
static int run_coroutine(char **words)
{
    char memory[256 << 10] = "", zeros[sizeof memory] = "";
    size_t size = (size_t)number() * 1024, below = sizeof memory - size;
    ucontext_t caller, coroutine;

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + below, .ss_size = size};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, (void (*)(void))obey_in_coroutine, 1, words);
    return swapcontext(&caller, &coroutine) != 0 || memcmp(memory, zeros, below) != 0;
}

int main(int argc, char **argv)
{
    pthread_attr_t small;
    pthread_t thread;

    setvbuf(stdout, NULL, _IOLBF, 0);
    word = argc > 1 ? argv[1] : "";
    if (is("coroutine"))
        return run_coroutine(argv + 2);
    if (!is("stack"))
        return obey(argv + 1);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)MAX(number() * 1024, PTHREAD_STACK_MIN));
    return pthread_create(&thread, &small, obey_and_exit, argv + 2) || pthread_join(thread, NULL);
}
