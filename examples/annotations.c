/* Every kind of event in one small job: a loader thread, a few training steps, and a forked child
 * that writes a checkpoint.
 *
 *     mpirun -n 4 rankweave run -o annotations.pftrace -- annotations
 *
 * Started without `rankweave run`, it traces itself, with no MPI calls, into the default file. */
#include <rankweave.h>
#include <rankweave_pthread.h>

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STEPS = 3,
    BATCH_BYTES = 1 << 16
};

static int rank, ranks;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    char *batches[STEPS];
    int count;
} queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, {NULL}, 0};

static pthread_rwlock_t weights = PTHREAD_RWLOCK_INITIALIZER;

/* Ids of flows are shared by all ranks. */
static uint64_t batch_id(int step)
{
    return 1 + (uint64_t)rank * STEPS + (uint64_t)step;
}

static void *load_batches(void *unused)
{
    rankweave_set_thread_name("loader");
    for (int step = 0; step < STEPS; step++) {
        RANKWEAVE_SPAN_IN("io", "load");
        char *batch = calloc(1, BATCH_BYTES);

        rankweave_allocated("batches", batch, BATCH_BYTES);
        usleep(1000);
        rankweave_flow_begin("batch", batch_id(step));
        /* It ends on the main thread. */
        rankweave_async_begin("queued", "io", batch_id(step), NULL, 0);
        rankweave_mutex_lock(&queue.mutex, "queue");
        queue.batches[queue.count++] = batch;
        pthread_cond_signal(&queue.changed);
        rankweave_mutex_unlock(&queue.mutex, "queue");
    }
    return unused;
}

static char *take_batch(int step)
{
    RANKWEAVE_FUNCTION();

    rankweave_mutex_lock(&queue.mutex, "queue");
    while (queue.count <= step)
        rankweave_cond_wait(&queue.changed, &queue.mutex, NULL, "queue");
    rankweave_mutex_unlock(&queue.mutex, "queue");
    rankweave_async_end("queued", "io", batch_id(step), NULL, 0);
    rankweave_flow_step("batch", batch_id(step));
    return queue.batches[step];
}

static void forward(void)
{
    rankweave_rwlock_rdlock(&weights, "weights");
    for (int layer = 0; layer < 2; layer++) {
        char name[32];

        snprintf(name, sizeof name, "layer %d", layer);
        RANKWEAVE_SPAN_NAMED("model", name);
        rankweave_span_color(0x3377cc);
        int64_t launched_ns = rankweave_now_ns();
        usleep(500);
        /* As for a device that reports afterwards when it ran. This one is simulated. */
        rankweave_arg blocks = rankweave_int("blocks", 128);
        rankweave_add_slice("simulated device", "matmul", "kernel", launched_ns + 20000,
                            launched_ns + 420000, &blocks, 1);
    }
    rankweave_rwlock_unlock(&weights, "weights");
}

static void train(int step)
{
    RANKWEAVE_SPAN("step");
    char *batch = take_batch(step);
    double loss = 1.0 / (step + 2), passed;

    forward();
    RANKWEAVE_BEGIN("update");
    rankweave_flow_end("batch", batch_id(step));
    MPI_Sendrecv(&loss, 1, MPI_DOUBLE, (rank + 1) % ranks, 0, &passed, 1, MPI_DOUBLE,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    rankweave_rwlock_wrlock(&weights, "weights");
    rankweave_span_text("plain gradient descent");
    rankweave_rwlock_unlock(&weights, "weights");
    RANKWEAVE_END();

    RANKWEAVE_ARGS(rankweave_int("number", step), rankweave_float("loss", loss),
                   rankweave_string("phase", step ? "train" : "warm-up"),
                   rankweave_bool("last", step + 1 == STEPS));
    rankweave_arg tokens[] = {rankweave_int("prompt", 512), rankweave_int("output", 64 * step)};
    rankweave_counters("tokens", NULL, tokens, 2);
    rankweave_counter("loss", loss);
    rankweave_logf(RANKWEAVE_LEVEL_INFO, "step %d done", step);
    rankweave_freed("batches", batch);
    free(batch);
}

static void write_checkpoint_in_child(void)
{
    RANKWEAVE_SPAN("checkpoint");
    int64_t asked_ns = rankweave_now_ns();
    char sync_id[32];

    snprintf(sync_id, sizeof sync_id, "checkpoint %d", rank);
    pid_t child = fork();
    if (child == 0) {
        rankweave_set_process_name("checkpoint writer");
        rankweave_clock_sync(sync_id);
        RANKWEAVE_BEGIN_IN("io", "write");
        usleep(1000);
        RANKWEAVE_END();
        _exit(0);
    }
    waitpid(child, NULL, 0);
    rankweave_clock_sync_issued(sync_id, asked_ns);
    rankweave_instant("saved", "io", NULL, 0);
}

static void describe_run(void)
{
    rankweave_arg batch_bytes = rankweave_int("batch_bytes", BATCH_BYTES);
    struct timespec now;

    rankweave_set_process_name("trainer");
    rankweave_set_coordinate("dp", rank);
    rankweave_set_metadata(&batch_bytes, 1);
    rankweave_set_benchmark("annotations", "Every kind of event", "three steps", "example,small", 0,
                            "baseline");
    clock_gettime(CLOCK_REALTIME, &now);
    rankweave_clock_snapshot("wall", now.tv_sec * INT64_C(1000000000) + now.tv_nsec);
}

int main(int argc, char **argv)
{
    pthread_t loader;
    int level, error = rankweave_enable(NULL);

    if (error)
        fprintf(stderr, "running untraced: %s\n", strerror(error));
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    describe_run();
    rankweave_frame("epoch");
    pthread_create(&loader, NULL, load_batches, NULL);
    for (int step = 0; step < STEPS; step++) {
        train(step);
        rankweave_frame(NULL);
    }
    rankweave_frame("epoch");
    pthread_join(loader, NULL);
    write_checkpoint_in_child();
    rankweave_disable();
    return MPI_Finalize();
}
