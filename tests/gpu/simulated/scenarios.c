/* Uses CUDA spans on the simulated driver, in the scenario that its argument names. Each span that
 * must get a GPU time prints its name, and its true start and end since the instant "origin". */
#include <rankweave_cuda.h>

#include "base/compiler.h"
#include "simulated_cuda.h"
#include "support/check.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)

static int64_t origin_ns;

struct truth {
    char name[32];
    CUstream stream;
    int64_t start_ns;
};

static void pause_for(int64_t ns)
{
    nanosleep(&(struct timespec){ns / SECOND, ns % SECOND}, NULL);
}

static struct truth begin(const char *name, CUstream stream)
{
    static int count;
    struct truth truth = {.stream = stream};

    snprintf(truth.name, sizeof truth.name, "%s.%d", name,
             __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED));
    rankweave_cuda_begin(rankweave_site_for(truth.name, NULL, NULL, NULL, 0), stream);
    truth.start_ns = simulated_event_ns(stream);
    return truth;
}

static void end(struct truth truth)
{
    rankweave_cuda_end();
    printf("%s %" PRId64 " %" PRId64 "\n", truth.name, truth.start_ns - origin_ns,
           simulated_event_ns(truth.stream) - origin_ns);
}

static void timed(const char *name, CUstream stream, int64_t length_ns)
{
    struct truth truth = begin(name, stream);

    simulated_launch(stream, length_ns);
    end(truth);
}

static void lost(CUstream stream)
{
    RANKWEAVE_CUDA_SPAN("lost", stream);
}

/* Bursts, a deep queue, long kernels and idle minutes, all inside one span. */
static void hour(void)
{
    CUstream first = simulated_stream(false), second = simulated_stream(false);

    simulated_set_device(1);
    CUstream other = simulated_stream(false);
    simulated_set_device(0);
    struct truth all = begin("all", first);
    for (int round = 0; simulated_now_ns() - origin_ns < 3600 * SECOND; round++) {
        for (int i = 0; i < 8; i++) {
            struct truth step = begin("step", first);

            timed("kernel", first, round % 3 ? 30 * US : 11 * MS);
            timed("empty", first, 0);
            timed("beside", second, round % 16 == 5 ? SECOND : 200 * US);
            timed("other", other, 9 * MS);
            end(step);
            pause_for(i * 5 * MS);
        }
        simulated_synchronize();
        pause_for(round % 8 == 7 ? 300 * SECOND : round % 8 * 700 * MS);
    }
    end(all);
    CHECK(simulated_event_count() < 200);
    CHECK_EQ(simulated_current_device(), 0);
}

static void *use_default_streams(void *unused)
{
    {
        RANKWEAVE_CUDA_SPAN("unbound", NULL);
    }
    CHECK_EQ(simulated_current_device(), -1);
    simulated_set_device(0);
    timed("legacy", CU_STREAM_LEGACY, 5 * US);
    timed("own", CU_STREAM_PER_THREAD, 5 * US);
    return unused;
}

static void streams(void)
{
    pthread_t thread;

    timed("null", NULL, 5 * US);
    timed("own", CU_STREAM_PER_THREAD, 5 * US);
    pthread_create(&thread, NULL, use_default_streams, NULL);
    pthread_join(thread, NULL);
    simulated_set_device(1);
    CUstream stream = simulated_stream(true);
    RANKWEAVE_CUDA_BEGIN("moved", NULL);
    simulated_set_device(0);
    RANKWEAVE_CUDA_END();
    struct truth outer = begin("outer", stream);
    timed("inner", stream, MS);
    end(outer);
    CHECK_EQ(simulated_current_device(), 0);
    rankweave_cuda_end();
    errno = EDOM;
    {
        RANKWEAVE_CUDA_SPAN_NAMED("solver", "named", stream);
    }
    CHECK_EQ(errno, EDOM);
}

static void *work_beside_capture(void *stream)
{
    simulated_set_device(0);
    for (int i = 0; i < 40; i++)
        timed("beside", stream, 5 * US);
    return NULL;
}

static void capture(void)
{
    CUstream captured = simulated_stream(true), beside = simulated_stream(false);
    struct truth around = begin("around", captured);
    pthread_t thread;

    RANKWEAVE_CUDA_BEGIN("lost", captured);
    simulated_begin_capture(captured);
    RANKWEAVE_CUDA_END();
    lost(captured);
    lost(NULL);
    pause_for(SECOND);
    pthread_create(&thread, NULL, work_beside_capture, beside);
    pthread_join(thread, NULL);
    timed("beside", beside, 5 * US);
    CHECK_EQ(rankweave_flush(), 0);
    RANKWEAVE_CUDA_BEGIN("lost", captured);
    simulated_end_capture(captured);
    RANKWEAVE_CUDA_END();
    simulated_launch(captured, MS);
    end(around);
}

/* Anchors succeed only when the program has just waited for the GPU. */
static void shared_queue(void)
{
    CUstream stream = simulated_stream(false);

    simulated_share_queue();
    for (int step = 0; step < 60; step++) {
        for (int i = 0; i < 4; i++) {
            int64_t before_ns = simulated_now_ns();

            timed("kernel", stream, 300 * MS);
            CHECK(simulated_now_ns() - before_ns < MS);
            pause_for(110 * MS);
        }
        simulated_synchronize();
    }
}

/* Each span starts at the very time at which the one before ends. */
static void saturated(void)
{
    CUstream stream = simulated_stream(false);

    simulated_launch(stream, SECOND);
    for (int i = 0; i < 2000; i++) {
        timed("kernel", stream, 90 * MS);
        pause_for(89 * MS);
    }
    simulated_synchronize();
}

static void poor_anchors(void)
{
    CUstream stream = simulated_stream(false);

    simulated_slow_queries(300 * US);
    for (int i = 0; i < 600; i++) {
        RANKWEAVE_CUDA_SPAN("outer", stream);
        pause_for(20 * MS);
        RANKWEAVE_CUDA_SPAN("inner", stream);
        simulated_launch(stream, 21 * MS);
    }
}

static void hang(void)
{
    CUstream stream = simulated_stream(false);

    timed("before", stream, MS);
    simulated_synchronize();
    simulated_launch(stream, 1000000 * SECOND);
    timed("beside", simulated_stream(false), SECOND);
    int64_t before_ns = simulated_now_ns();
    for (int i = 0; i < 17000; i++)
        lost(stream);
    CHECK(simulated_event_count() <= 2 * 16384 + 4);
    CHECK_EQ(rankweave_flush(), 0);
    CHECK(simulated_now_ns() - before_ns < 3 * SECOND);
}

static void reset(void)
{
    timed("flushed", NULL, MS);
    CHECK_EQ(rankweave_flush(), 0);
    lost(NULL);
    RANKWEAVE_CUDA_BEGIN("lost", simulated_stream(false));
    RANKWEAVE_CUDA_BEGIN("lost", NULL);
    simulated_reset_device();
    RANKWEAVE_CUDA_END();
    lost(NULL);
    simulated_set_device(0);
    timed("afterwards", NULL, MS);
    RANKWEAVE_CUDA_END();
    for (int i = 0; i < 5; i++)
        timed("afterwards", NULL, MS);
    CHECK_EQ(rankweave_flush(), 0);
    lost(NULL);
    simulated_reset_device();
}

static void own_context(void)
{
    for (int i = 0; i < 2; i++) {
        simulated_own_context();
        timed("flushed", NULL, MS);
        CHECK_EQ(rankweave_flush(), 0);
        lost(NULL);
        RANKWEAVE_CUDA_BEGIN("lost", NULL);
        simulated_reset_device();
        RANKWEAVE_CUDA_END();
        CHECK_EQ(rankweave_flush(), 0);
    }
}

static void green_contexts(void)
{
    simulated_green_context();
    lost(NULL);
    simulated_reset_device();
    CHECK_EQ(rankweave_flush(), 0);
    simulated_green_context();
    CUstream green = simulated_stream(false);
    simulated_set_device(0);
    timed("last", green, MS);
}

static void fault(void)
{
    timed("flushed", NULL, MS);
    CHECK_EQ(rankweave_flush(), 0);
    lost(NULL);
    simulated_fault();
    lost(NULL);
}

static void forked(void)
{
    struct truth open = begin("open", NULL);
    int status = -1;

    timed("pending", NULL, MS);
    fflush(stdout);
    if (fork() == 0) {
        lost(NULL);
        rankweave_cuda_end();
        exit(0);
    }
    wait(&status);
    CHECK_EQ(status, 0);
    end(open);
}

static bool has_late_span;

__attribute__((destructor)) static void open_late_span(void)
{
    if (has_late_span)
        lost(NULL);
}

static void unloading(void)
{
    timed("pending", NULL, SECOND);
    RANKWEAVE_CUDA_BEGIN("lost", NULL);
    has_late_span = true;
}

static void killed(void)
{
    timed("collected", NULL, MS);
    pause_for(SECOND);
    lost(NULL);
    fflush(stdout);
    raise(SIGKILL);
}

static void *work_and_flush(void *device)
{
    simulated_set_device(*(int *)device);
    CUstream stream = simulated_stream(false);

    for (int i = 0; i < 150; i++) {
        RANKWEAVE_CUDA_SPAN("outer", stream);
        RANKWEAVE_CUDA_SPAN("inner", stream);
        simulated_launch(stream, 20 * US);
        if (i == 70)
            CHECK_EQ(rankweave_flush(), 0);
    }
    return NULL;
}

static void threads(void)
{
    int devices[] = {0, 0, 0, 1};
    pthread_t workers[COUNT_OF(devices)];

    for (size_t i = 0; i < COUNT_OF(devices); i++)
        pthread_create(&workers[i], NULL, work_and_flush, &devices[i]);
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        pthread_join(workers[i], NULL);
}

static void sessions(void)
{
    RANKWEAVE_CUDA_BEGIN("lost", NULL);
    CHECK_EQ(rankweave_disable(), 0);
    RANKWEAVE_CUDA_BEGIN("untraced", NULL);
    CHECK_EQ(rankweave_enable("second.json"), 0);
    RANKWEAVE_SPAN("host");
    RANKWEAVE_CUDA_END();
    RANKWEAVE_CUDA_END();
    timed("second", NULL, MS);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"hour", hour},
                     {"streams", streams},
                     {"capture", capture},
                     {"hang", hang},
                     {"reset", reset},
                     {"shared_queue", shared_queue},
                     {"fault", fault},
                     {"saturated", saturated},
                     {"poor_anchors", poor_anchors},
                     {"own_context", own_context},
                     {"green_contexts", green_contexts},
                     {"fork", forked},
                     {"unloading", unloading},
                     {"killed", killed},
                     {"threads", threads},
                     {"sessions", sessions}};

    if (argc < 2 || (!rankweave_is_enabled() && rankweave_enable(NULL) != 0))
        return 2;
    rankweave_instant("warm", NULL, NULL, 0);
    origin_ns = simulated_now_ns();
    rankweave_instant("origin", NULL, NULL, 0);
    simulated_set_device(0);
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return check_result();
        }
    }
    return 2;
}
