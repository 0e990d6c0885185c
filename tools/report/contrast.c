#include "report/contrast.h"

#include "base/map.h"
#include "cpython/files.h"
#include "query/walk.h"
#include "trace/json_text/json_values.h"

#include <string.h>

enum {
    FUNCTIONS_LISTED = 20,
    LEAST_EXTRA_SAMPLES = 5
};

/* A function explains the culprits' extra time if this much of it is spent under the function. */
#define EXPLAINING_SHARE 0.5

/* Whose Python function it is. A later one makes a better reason. */
enum python_owner {
    OWNER_NONE,
    OWNER_PACKAGE,
    OWNER_PROGRAM
};

struct times {
    double self_ns, total_ns;
};

struct function {
    const struct site *source;
    struct times culprit, peer; /* in the end, the means of a rank */
    double culprit_samples, depths;
    uint64_t last_sample;
    bool is_of_runtime;
    enum python_owner owner;
};

struct contrast {
    ARRAY(struct function) functions; /* the first stands for all */
    struct map indexes;
    enum side side;
    uint64_t samples;
    bool out_of_memory;
};

static bool begins_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && strncmp(text, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

/* Waiting ranks spin there, and the report has accounted for that time. */
bool is_in_communication(const struct item *sample)
{
    static const char *const prefixes[] = {"MPI_",
                                           "PMPI_",
                                           "wrap_MPI_",
                                           "wrap_PMPI_",
                                           "rankweave_own_work",
                                           "ompi_",
                                           "opal_",
                                           "MPIR_",
                                           "MPIDI_",
                                           "c10d::",
                                           "gloo::",
                                           "torch::distributed::c10d::",
                                           NULL};
    static const char *const threads[] = {"gloo_", "pt_gloo_", NULL};

    if (begins_with_any(sample->thread->source->name, threads))
        return true;
    for (size_t depth = 0; depth < sample_depth(sample); depth++)
        if (begins_with_any(sample_frame(sample, depth)->name, prefixes))
            return true;
    return false;
}

/* Nobody mends their time in sin(), std::vector or the kernel, but in what calls those. */
static bool is_of_runtime(const struct item *frame)
{
    static const char *const images[] = {
        "libc.",      "libc-",       "libm.",     "libm-",  "libmvec",  "ld-linux", "[vdso]",
        "linux-vdso", "libpthread",  "libstdc++", "libc++", "libgcc_s", "libgomp",  "libomp",
        "libiomp5",   "libgfortran", "libtorch",  "libc10", NULL};
    static const char *const folders[] = {"/usr/include/", "/usr/lib/gcc/", NULL};
    const char *image = item_text(frame, "image") ?: "", *slash = strrchr(image, '/');
    const struct site *source = frame->site->source;

    if (strcmp(image, PYTHON_IMAGE_PATH) == 0)
        return python_file_is_of_framework(source->file ?: "");
    return python_file_is_interpreter(slash ? slash + 1 : image) ||
           python_file_is_of_framework(image) ||
           begins_with_any(slash ? slash + 1 : image, images) ||
           begins_with_any(source->file ?: "", folders) || strstr(source->name, "@plt") || !*image;
}

/* A <module>, <lambda> or <genexpr> is no better a name than a native function. */
static enum python_owner owner_of(const struct item *frame)
{
    const struct site *source = frame->site->source;

    if (strcmp(item_text(frame, "image") ?: "", PYTHON_IMAGE_PATH) != 0 || is_of_runtime(frame) ||
        source->name[0] == '<' || strstr(source->name, ".<locals>.<"))
        return OWNER_NONE;
    return python_file_is_installed(source->file ?: "") ? OWNER_PACKAGE : OWNER_PROGRAM;
}

static struct function *function_of(struct contrast *contrast, const struct walk_site *site)
{
    uint64_t *index = site->source ? map_insert(&contrast->indexes, site->source_hash) : NULL;

    if (index && !*index &&
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an array with room has items */
        ARRAY_PUSH(contrast->functions, (struct function){.source = site->source}))
        *index = contrast->functions.count - 1;
    contrast->out_of_memory |= site->source && (!index || !*index);
    return index && *index ? &contrast->functions.items[*index] : NULL;
}

static void count(const struct contrast *contrast, struct function *function, double ns,
                  size_t depth, bool is_innermost)
{
    bool is_culprit = contrast->side == SIDE_CULPRIT;
    struct times *times = is_culprit ? &function->culprit : &function->peer;

    times->self_ns += is_innermost ? ns : 0;
    if (function->last_sample == contrast->samples)
        return;
    function->last_sample = contrast->samples;
    times->total_ns += ns;
    function->culprit_samples += is_culprit;
    function->depths += is_culprit ? (double)depth : 0;
}

static bool visit(void *context, const struct item *item)
{
    struct contrast *contrast = context;
    struct function *function;

    if (item->roles & ROLE_STACK_FRAME) {
        if ((function = function_of(contrast, item->site))) {
            function->is_of_runtime = is_of_runtime(item);
            function->owner = owner_of(item);
        }
    } else if (item->is_in_range && !is_in_communication(item)) {
        double ns = (double)MAX(item_integer(item, "cpu_ns", 0), 0);

        contrast->samples++;
        count(contrast, contrast->functions.items, ns, 0, true);
        for (size_t depth = 0, all = sample_depth(item); depth < all; depth++)
            if ((function = function_of(contrast, sample_frame(item, depth))))
                count(contrast, function, ns, depth, depth + 1 == all);
    }
    return !contrast->out_of_memory;
}

bool was_sampled(const struct process *process)
{
    for (size_t i = 0; i < process->threads.count; i++)
        if (process->threads.items[i].role == TRACK_ROLE_SAMPLES)
            return true;
    return false;
}

static void read_rank(struct contrast *contrast, const struct run_rank *rank, struct period period)
{
    struct filter filter = {.selection = {.from_ns = period.from_ns, .to_ns = period.to_ns}};
    struct walk walk;

    contrast->out_of_memory |=
        !walk_start(&walk, rank, &filter) ||
        !walk_through(&walk, ROLE_SAMPLE | ROLE_STACK_FRAME, visit, contrast);
    walk_free(&walk);
}

static double extra_ns(const struct function *function)
{
    return function->culprit.total_ns - function->peer.total_ns;
}

static double depth_of(const struct function *function)
{
    return function->depths / MAX(function->culprit_samples, 1);
}

/* Of functions that differ alike, the innermost comes first. */
static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;

    return COMPARE((int64_t)extra_ns(b), (int64_t)extra_ns(a))
               ?: COMPARE(depth_of(b), depth_of(a)) ?: strcmp(a->source->name, b->source->name);
}

static json_t *time_of(double ns)
{
    return json_integer((json_int_t)MAX(MIN(ns, 0x1p62), -0x1p62));
}

static json_t *describe(const struct function *function)
{
    if (!function)
        return json_null();
    const struct site *source = function->source;
    return json_pack("{so so so so so so so so}", "name", any_string(source->name), "file",
                     source->file && *source->file ? any_string(source->file) : json_null(), "line",
                     known_or_null(source->line ? (int64_t)source->line : UNKNOWN), "extra_ns",
                     time_of(extra_ns(function)), "culprit_ns", time_of(function->culprit.total_ns),
                     "peer_ns", time_of(function->peer.total_ns), "culprit_self_ns",
                     time_of(function->culprit.self_ns), "peer_self_ns",
                     time_of(function->peer.self_ns));
}

static const struct function *inner(const struct function *a, const struct function *b)
{
    return !a || depth_of(b) > depth_of(a) ? b : a;
}

/* The explaining functions are a chain of calls. The best name for it is one that only the culprits
 * run, and else the innermost that is the program's. In a Python program, it is a Python function.
 */
static json_t *with_explanation(json_t *samples, const struct contrast *contrast)
{
    const struct function *all = contrast->functions.items, *end = all + contrast->functions.count;
    const struct function *innermost = NULL, *own = NULL, *unique = NULL, *caller = NULL;
    double noise_ns = LEAST_EXTRA_SAMPLES * all->culprit.total_ns / MAX(all->culprit_samples, 1);
    double least_ns = MAX(EXPLAINING_SHARE * extra_ns(all), noise_ns);
    const struct function *last = all + 1, *eligible = NULL;
    enum python_owner owner = OWNER_NONE;

    for (; extra_ns(all) > noise_ns && last < end && extra_ns(last) > least_ns; last++)
        owner = MAX(owner, last->owner);
    for (const struct function *function = all + 1; function < last; function++) {
        innermost = inner(innermost, function);
        if (function->is_of_runtime)
            continue;
        own = inner(own, function);
        if (function->owner != owner)
            continue;
        eligible = inner(eligible, function);
        if (function->peer.total_ns < function->culprit.total_ns / 20)
            unique = inner(unique, function);
    }
    const struct function *best = unique ?: eligible ?: innermost;
    const struct function *callee = own != best ? own : NULL;
    for (const struct function *other = all + 1; other < last; other++) {
        if (!other->is_of_runtime && depth_of(other) < depth_of(best))
            caller = inner(caller, other);
        else if (own == best && depth_of(other) > depth_of(best) &&
                 (!callee || depth_of(other) < depth_of(callee)))
            callee = other;
    }
    samples = with_field(samples, "function", describe(best));
    samples = with_field(samples, "caller", describe(caller));
    return with_field(samples, "callee", describe(callee));
}

/* Such as main(): all of the difference lies under it, which says nothing. */
static bool is_mere_root(const struct function *function, const struct function *all)
{
    return function->culprit.total_ns > 0.95 * all->culprit.total_ns &&
           function->peer.total_ns > 0.5 * all->peer.total_ns &&
           function->culprit.self_ns < 0.05 * all->culprit.total_ns;
}

static json_t *conclude(struct contrast *contrast, const double ranks[])
{
    struct function *all = contrast->functions.items;
    json_t *table = json_array();

    for (struct function *function = all; function < all + contrast->functions.count; function++) {
        function->culprit.self_ns /= ranks[SIDE_CULPRIT];
        function->culprit.total_ns /= ranks[SIDE_CULPRIT];
        function->peer.self_ns /= ranks[SIDE_PEER];
        function->peer.total_ns /= ranks[SIDE_PEER];
    }
    qsort(all + 1, contrast->functions.count - 1, sizeof *all, compare_functions);
    for (size_t i = 1; i < contrast->functions.count && json_array_size(table) < FUNCTIONS_LISTED;
         i++)
        if (extra_ns(&all[i]) > 0 && !is_mere_root(&all[i], all))
            table = with_item(table, describe(&all[i]));
    return with_explanation(json_pack("{so so so}", "culprit_ns", time_of(all->culprit.total_ns),
                                      "peer_ns", time_of(all->peer.total_ns), "functions", table),
                            contrast);
}

json_t *contrast_samples(const struct run *run, struct period period, const enum side *sides)
{
    struct contrast contrast = {0};
    double ranks[SIDE_PEER + 1] = {0};

    contrast.out_of_memory = !ARRAY_EXTEND(contrast.functions, 1);
    for (size_t i = 0; i < run->ranks.count && !contrast.out_of_memory; i++) {
        contrast.side = sides[i];
        if (contrast.side != SIDE_NONE && was_sampled(run->ranks.items[i].process)) {
            ranks[contrast.side]++;
            read_rank(&contrast, &run->ranks.items[i], period);
        }
    }
    json_t *samples = contrast.out_of_memory                            ? NULL
                      : ranks[SIDE_CULPRIT] > 0 && ranks[SIDE_PEER] > 0 ? conclude(&contrast, ranks)
                                                                        : json_null();
    ARRAY_FREE(contrast.functions);
    map_free(&contrast.indexes);
    return samples;
}
