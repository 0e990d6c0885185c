/* Training steps of a toy model, with the communication pattern of a large one.
 *
 *     mpirun -n 8 rankweave run -- training_step --slow-rank 5
 *
 * Each pipeline stage (pp) holds one block: a two-layer network whose hidden units are split over
 * the tensor-parallel ranks (tp), followed by experts (ep). Data-parallel replicas (dp) see
 * different tokens and sum their gradients. Ranks are numbered as in Megatron-LM: tp fastest, then
 * dp, then pp, with expert groups taken from dp.
 *
 * Matrix products stand for kernels on a device, for which the host waits asleep. So ranks hardly
 * compete for cores, and a slow rank is the only slow one even on a laptop. */
#include <mpi.h>
#include <rankweave.h>

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MICRO_BATCHES = 4,
    TOKENS = 64, /* in a micro-batch */
    WIDTH = 16,  /* of a token */
    HIDDEN = 24, /* units on each tensor-parallel rank */
    BATCH_VALUES = TOKENS * WIDTH,
    HIDDEN_VALUES = TOKENS * HIDDEN,
    LAYER_WEIGHTS = WIDTH * HIDDEN,
    KERNEL_NS = 2000000 /* what a matrix product takes on the device */
};

static const char usage[] =
    "Usage: mpirun -n RANKS training_step [OPTIONS]\n"
    "Train a toy model with tensor, data, pipeline and expert parallelism.\n"
    "\n"
    "  --tp N           tensor-parallel size\n"
    "  --pp N           pipeline stages\n"
    "  --ep N           expert-parallel size; divides dp = RANKS / (tp x pp)\n"
    "  --steps N        training steps (default 10)\n"
    "  --slow-rank R    make rank R compute slowly\n"
    "  --slow-factor F  how many times slower (default 3)\n"
    "  --help           show this text\n"
    "\n"
    "tp, pp and ep default to 2, in that order, while the ranks allow it, and then to 1.\n";

struct options {
    int tp, dp, pp, ep; /* 0 until chosen */
    int steps;
    int slow_rank;
    double slow_factor;
    bool help;
};

struct group {
    MPI_Comm comm;
    int rank, size;
};

struct worker {
    struct group tp, dp, pp, ep;
    double slowdown;
    float weights[2][LAYER_WEIGHTS], gradients[2][LAYER_WEIGHTS];
    /* Kept from the forward pass for the backward pass. */
    float input[MICRO_BATCHES][BATCH_VALUES];
    float hidden[MICRO_BATCHES][HIDDEN_VALUES];
    float output[MICRO_BATCHES][BATCH_VALUES];
};

static int world_rank, world_size;

/* Options */

/* Every rank finds the same mistake, so only one reports it. */
__attribute__((format(printf, 1, 2))) static bool refuse(const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (world_rank == 0)
        fprintf(stderr, "training_step: %s\n", message);
    return false;
}

static bool parse_integer(const char *name, const char *text, int least, int most, int *result)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        return refuse("%s takes a whole number from %d to %d, not \"%s\"", name, least, most, text);
    *result = (int)value;
    return true;
}

static bool parse_option(const char *name, const char *text, struct options *options)
{
    if (strcmp(name, "--tp") == 0)
        return parse_integer(name, text, 1, world_size, &options->tp);
    if (strcmp(name, "--pp") == 0)
        return parse_integer(name, text, 1, world_size, &options->pp);
    if (strcmp(name, "--ep") == 0)
        return parse_integer(name, text, 1, world_size, &options->ep);
    if (strcmp(name, "--steps") == 0)
        return parse_integer(name, text, 1, 1000000, &options->steps);
    if (strcmp(name, "--slow-rank") == 0)
        return parse_integer(name, text, 0, world_size - 1, &options->slow_rank);
    if (strcmp(name, "--slow-factor") == 0) {
        char *end;
        options->slow_factor = strtod(text, &end);
        return (!*end && options->slow_factor >= 1 && options->slow_factor <= 1000) ||
               refuse("%s takes a number from 1 to 1000, not \"%s\"", name, text);
    }
    return refuse("unknown option \"%s\"; see --help", name);
}

static bool choose_sizes(struct options *options)
{
    int *sizes[] = {&options->tp, &options->pp, &options->ep};
    int tp = options->tp ? options->tp : 1;
    int pp = options->pp ? options->pp : 1;
    int ep = options->ep ? options->ep : 1;
    if (world_size % tp || world_size / tp % pp || world_size / tp / pp % ep)
        return refuse("tp=%d x pp=%d x ep=%d does not divide the job's %d ranks", tp, pp, ep,
                      world_size);
    int spare = world_size / tp / pp / ep;
    for (int i = 0; i < 3; i++) {
        if (*sizes[i] == 0) {
            *sizes[i] = spare % 2 == 0 ? 2 : 1;
            spare /= *sizes[i];
        }
    }
    options->dp = world_size / options->tp / options->pp;
    return true;
}

static bool parse_options(int argc, char **argv, struct options *options)
{
    *options = (struct options){.steps = 10, .slow_rank = -1};
    for (int i = 1; i < argc; i++) {
        char *name = argv[i], *equals = strchr(name, '=');
        if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
            options->help = true;
            return true;
        }
        if (equals)
            *equals = '\0';
        const char *text = equals ? equals + 1 : i + 1 < argc ? argv[++i] : "";
        if (!parse_option(name, text, options))
            return false;
    }
    if (options->slow_factor == 0)
        options->slow_factor = 3;
    else if (options->slow_rank < 0)
        return refuse("--slow-factor needs --slow-rank");
    return choose_sizes(options);
}

/* Arithmetic */

/* Repeatable values between -scale and scale. */
static void fill_with_noise(float *values, int count, int seed, float scale)
{
    uint64_t state = (uint64_t)seed * 0x9e3779b97f4a7c15u;
    for (int i = 0; i < count; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        values[i] = scale * ((float)(state >> 48) / 32768 - 1);
    }
}

struct matrix {
    const float *values;
    int rows, columns, row_stride, column_stride;
};

static struct matrix matrix(const float *values, int rows, int columns)
{
    return (struct matrix){values, rows, columns, columns, 1};
}

static struct matrix transposed(struct matrix m)
{
    return (struct matrix){m.values, m.columns, m.rows, m.column_stride, m.row_stride};
}

static void wait_for_device(struct timespec launch, double kernel_ns)
{
    int64_t ns = launch.tv_nsec + (int64_t)kernel_ns;
    struct timespec end = {.tv_sec = launch.tv_sec + ns / 1000000000, .tv_nsec = ns % 1000000000};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
        continue;
}

/* The host works the product out in a small part of the kernel's time. */
static void multiply(const struct worker *worker, struct matrix a, struct matrix b, float *product)
{
    struct timespec launch;
    clock_gettime(CLOCK_MONOTONIC, &launch);
    for (int row = 0; row < a.rows; row++) {
        for (int column = 0; column < b.columns; column++) {
            float sum = 0;
            for (int k = 0; k < a.columns; k++)
                sum += a.values[row * a.row_stride + k * a.column_stride] *
                       b.values[k * b.row_stride + column * b.column_stride];
            product[row * b.columns + column] = sum;
        }
    }
    wait_for_device(launch, KERNEL_NS * worker->slowdown);
}

static void add_scaled(float *sum, const float *values, int count, float scale)
{
    for (int i = 0; i < count; i++)
        sum[i] += scale * values[i];
}

/* The model */

/* Sends each expert a share of the tokens and fetches them back. An expert only scales its tokens,
 * so the same exchange serves the backward pass. */
static void visit_experts(const struct worker *worker, float *tokens)
{
    float received[BATCH_VALUES];
    int share = TOKENS / worker->ep.size * WIDTH;
    float gain = 1 - 0.1f * (float)worker->ep.rank / (float)worker->ep.size;
    MPI_Alltoall(tokens, share, MPI_FLOAT, received, share, MPI_FLOAT, worker->ep.comm);
    for (int i = 0; i < share * worker->ep.size; i++)
        received[i] *= gain;
    MPI_Alltoall(received, share, MPI_FLOAT, tokens, share, MPI_FLOAT, worker->ep.comm);
}

static void load_tokens(const struct worker *worker, int batch, float *tokens)
{
    fill_with_noise(tokens, BATCH_VALUES, worker->dp.rank * MICRO_BATCHES + batch, 1);
}

static void forward(struct worker *worker, int batch)
{
    RANKWEAVE_SPAN("forward");
    const struct group *pp = &worker->pp;
    float *input = worker->input[batch], *hidden = worker->hidden[batch];
    float *output = worker->output[batch];
    if (pp->rank == 0)
        load_tokens(worker, batch, input);
    else
        MPI_Recv(input, BATCH_VALUES, MPI_FLOAT, pp->rank - 1, batch, pp->comm, MPI_STATUS_IGNORE);

    multiply(worker, matrix(input, TOKENS, WIDTH), matrix(worker->weights[0], WIDTH, HIDDEN),
             hidden);
    for (int i = 0; i < HIDDEN_VALUES; i++)
        hidden[i] = hidden[i] > 0 ? hidden[i] : 0;
    multiply(worker, matrix(hidden, TOKENS, HIDDEN), matrix(worker->weights[1], HIDDEN, WIDTH),
             output);
    MPI_Allreduce(MPI_IN_PLACE, output, BATCH_VALUES, MPI_FLOAT, MPI_SUM, worker->tp.comm);
    add_scaled(output, input, BATCH_VALUES, 1);
    visit_experts(worker, output);

    if (pp->rank < pp->size - 1)
        MPI_Send(output, BATCH_VALUES, MPI_FLOAT, pp->rank + 1, batch, pp->comm);
}

/* The model learns to halve its input. Returns the mean squared error. */
static double measure_error(const struct worker *worker, int batch, float *error)
{
    double squares = 0;
    load_tokens(worker, batch, error);
    for (int i = 0; i < BATCH_VALUES; i++) {
        error[i] = worker->output[batch][i] - error[i] / 2;
        squares += error[i] * error[i];
    }
    return squares / BATCH_VALUES;
}

/* Returns the micro-batch's loss on the last stage, and 0 on the others. */
static double backward(struct worker *worker, int batch)
{
    RANKWEAVE_SPAN("backward");
    const struct group *pp = &worker->pp;
    float error[BATCH_VALUES], hidden_error[HIDDEN_VALUES], input_error[BATCH_VALUES];
    float gradient[LAYER_WEIGHTS];
    double loss = 0;
    if (pp->rank == pp->size - 1)
        loss = measure_error(worker, batch, error);
    else
        MPI_Recv(error, BATCH_VALUES, MPI_FLOAT, pp->rank + 1, batch, pp->comm, MPI_STATUS_IGNORE);
    visit_experts(worker, error);

    struct matrix above = matrix(error, TOKENS, WIDTH);
    multiply(worker, transposed(matrix(worker->hidden[batch], TOKENS, HIDDEN)), above, gradient);
    add_scaled(worker->gradients[1], gradient, LAYER_WEIGHTS, 1);
    multiply(worker, above, transposed(matrix(worker->weights[1], HIDDEN, WIDTH)), hidden_error);
    for (int i = 0; i < HIDDEN_VALUES; i++)
        hidden_error[i] = worker->hidden[batch][i] > 0 ? hidden_error[i] : 0;

    above = matrix(hidden_error, TOKENS, HIDDEN);
    multiply(worker, transposed(matrix(worker->input[batch], TOKENS, WIDTH)), above, gradient);
    add_scaled(worker->gradients[0], gradient, LAYER_WEIGHTS, 1);
    multiply(worker, above, transposed(matrix(worker->weights[0], WIDTH, HIDDEN)), input_error);
    MPI_Allreduce(MPI_IN_PLACE, input_error, BATCH_VALUES, MPI_FLOAT, MPI_SUM, worker->tp.comm);
    add_scaled(input_error, error, BATCH_VALUES, 1);

    if (pp->rank > 0)
        MPI_Send(input_error, BATCH_VALUES, MPI_FLOAT, pp->rank - 1, batch, pp->comm);
    return loss;
}

static void optimize(struct worker *worker)
{
    RANKWEAVE_SPAN("optimizer");
    /* Gradients are sums over all tokens, and a larger model needs smaller steps. */
    float rate = 0.5f / (MICRO_BATCHES * TOKENS) / (float)world_size;
    for (int layer = 0; layer < 2; layer++) {
        float *gradient = worker->gradients[layer];
        MPI_Allreduce(MPI_IN_PLACE, gradient, LAYER_WEIGHTS, MPI_FLOAT, MPI_SUM, worker->dp.comm);
        add_scaled(worker->weights[layer], gradient, LAYER_WEIGHTS, -rate);
    }
    memset(worker->gradients, 0, sizeof worker->gradients);
}

/* Returns the mean loss on rank 0. */
static double step(struct worker *worker)
{
    RANKWEAVE_SPAN("step");
    double loss = 0, total = 0;
    for (int batch = 0; batch < MICRO_BATCHES; batch++)
        forward(worker, batch);
    for (int batch = 0; batch < MICRO_BATCHES; batch++)
        loss += backward(worker, batch);
    optimize(worker);
    MPI_Reduce(&loss, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    return total / MICRO_BATCHES / worker->tp.size / worker->dp.size;
}

/* The job */

/* Joins the `size` ranks that lie `stride` apart. rankweave labels ranks from the name. */
static struct group join_group(const char *name, int stride, int size)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the options were checked */
    struct group group = {.rank = world_rank / stride % size, .size = size};
    int first_member = world_rank - group.rank * stride;
    MPI_Comm_split(MPI_COMM_WORLD, first_member, group.rank, &group.comm);
    MPI_Comm_set_name(group.comm, name);
    return group;
}

static void train(const struct options *options)
{
    static struct worker worker;
    worker.tp = join_group("tp", 1, options->tp);
    worker.dp = join_group("dp", options->tp, options->dp);
    worker.pp = join_group("pp", options->tp * options->dp, options->pp);
    worker.ep = join_group("ep", options->tp, options->ep);
    worker.slowdown = world_rank == options->slow_rank ? options->slow_factor : 1;

    /* Replicas start alike. Negative seeds keep the weights unrelated to the tokens. */
    int shard = worker.pp.rank * options->tp + worker.tp.rank;
    for (int layer = 0; layer < 2; layer++)
        fill_with_noise(worker.weights[layer], LAYER_WEIGHTS, -1 - 2 * shard - layer, 0.05f);

    if (world_rank == 0)
        printf("tp=%d dp=%d pp=%d ep=%d\n", options->tp, options->dp, options->pp, options->ep);
    for (int i = 1; i <= options->steps; i++) {
        double loss = step(&worker);
        if (world_rank == 0)
            printf("step %d: loss %.5f\n", i, loss);
    }

    MPI_Comm_free(&worker.tp.comm);
    MPI_Comm_free(&worker.dp.comm);
    MPI_Comm_free(&worker.pp.comm);
    MPI_Comm_free(&worker.ep.comm);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);

    struct options options;
    bool valid = parse_options(argc, argv, &options);
    if (valid && !options.help)
        train(&options);
    else if (valid && world_rank == 0)
        fputs(usage, stdout);

    MPI_Finalize();
    return valid ? 0 : 2;
}
