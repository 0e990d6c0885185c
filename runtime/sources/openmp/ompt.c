/* The tool that LLVM's runtime, and Intel's, tell of their regions, waits and tasks. */
#include "base/launcher.h"
#include "base/notice.h"
#include "clock/clock.h"
#include "sources/openmp/gomp.h"
#include "sources/openmp/ompt_abi.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

/* A region's word has its team above the site of its shares. A task's has these above its site. */
#define TASK_IS_RECORDED (UINT64_C(1) << 32)
#define TASK_IS_SHARE (UINT64_C(1) << 33)
#define TASK_HAS_SPAN (UINT64_C(1) << 34)
#define TASK_WAITS (UINT64_C(1) << 35)
#define TASK_IS_DONE (UINT64_C(1) << 36) /* a share, in the barrier that ends its region */

static ompt_task_describer *describe_task;
static FAST_THREAD_LOCAL uint64_t lock_begin_ticks;

static struct place place_at(enum construct construct, const void *return_address)
{
    struct origin given = {return_address, .runtime_code = (const void *)describe_task};
    bool is_passed_on = gomp_thread.passing_on && (!return_address || is_our_code(return_address));

    return place_of(construct, is_passed_on ? gomp_thread.passing_on : &given);
}

static void on_parallel_begin(ompt_word *task, const struct ompt_frame *frame, ompt_word *region,
                              unsigned threads, int flags, const void *return_address)
{
    (void)task, (void)frame, (void)threads;
    *region = 0;
    if (flags & OMPT_REGION_IS_LEAGUE)
        return;
    struct place place = place_at(CONSTRUCT_REGION, return_address);
    *region = (uint64_t)region_begin(place.site) << 32 | place.share_site;
}

static void on_parallel_end(ompt_word *region, ompt_word *task, int flags,
                            const void *return_address)
{
    (void)region, (void)task, (void)return_address;
    if (!(flags & OMPT_REGION_IS_LEAGUE))
        region_end();
}

static void end_span(ompt_word *task)
{
    if (*task & TASK_HAS_SPAN)
        rankweave_end();
    *task &= ~TASK_HAS_SPAN;
}

static void on_implicit_task(enum ompt_endpoint endpoint, ompt_word *region, ompt_word *task,
                             unsigned threads, unsigned thread, int flags)
{
    (void)threads, (void)thread;
    if (!task)
        return;
    if (endpoint != OMPT_BEGIN) {
        end_span(task);
    } else if (flags & OMPT_TASK_IS_IMPLICIT && region && *region) {
        share_begin((uint32_t)*region, (uint32_t)(*region >> 32));
        *task = TASK_IS_RECORDED | TASK_IS_SHARE | TASK_HAS_SPAN;
    } else {
        *task = 0;
    }
}

/* Older runtimes give that barrier no kind of its own. It is the one after the body has returned.
 */
static bool ends_region(enum ompt_sync kind)
{
    struct ompt_frame *frame = NULL;

    if (kind != OMPT_SYNC_BARRIER && kind != OMPT_SYNC_IMPLICIT_BARRIER)
        return kind == OMPT_SYNC_END_OF_REGION;
    return !gomp_thread.passing_on && describe_task(0, NULL, NULL, &frame, NULL, NULL) && frame &&
           !frame->exit_frame;
}

/* A worker is told that a region's last barrier has ended only when it is next needed. So a share
 * ends where that barrier begins, as it does with libgomp. */
static void on_wait(enum ompt_sync kind, enum ompt_endpoint endpoint, ompt_word *region,
                    ompt_word *task, const void *return_address)
{
    bool is_for_tasks = kind == OMPT_SYNC_TASKWAIT || kind == OMPT_SYNC_TASKGROUP;

    (void)region;
    /* There, the runtime gives us a copy of the word. */
    if (kind == OMPT_SYNC_TASKGROUP && !describe_task(0, NULL, &task, NULL, NULL, NULL))
        return;
    if (!task || (*task & (TASK_IS_RECORDED | TASK_IS_DONE)) != TASK_IS_RECORDED)
        return;
    if (endpoint != OMPT_BEGIN) {
        if (*task & TASK_WAITS)
            rankweave_end();
        *task &= ~TASK_WAITS;
    } else if (*task & TASK_IS_SHARE && ends_region(kind)) {
        end_span(task);
        *task |= TASK_WAITS | TASK_IS_DONE;
    } else if (!(*task & TASK_WAITS)) {
        span_begin(
            place_at(is_for_tasks ? CONSTRUCT_TASK_WAIT : CONSTRUCT_BARRIER, return_address).site);
        *task |= TASK_WAITS;
    }
}

static void on_task_create(ompt_word *maker, const struct ompt_frame *frame, ompt_word *task,
                           int flags, int has_dependencies, const void *return_address)
{
    (void)frame, (void)has_dependencies;
    /* What stands for a wait on dependencies must keep its word at 0, or the runtime asserts. */
    if (flags & OMPT_TASK_IS_WAIT)
        return;
    *task = maker && *maker & TASK_IS_RECORDED
                ? TASK_IS_RECORDED | place_at(CONSTRUCT_TASK, return_address).site
                : 0;
}

/* Only a task that interrupts a wait gets a span. Any other is a part of the work around it. */
static void on_task_schedule(ompt_word *prior, enum ompt_task_status status, ompt_word *next)
{
    if (!prior || !next)
        return;
    if (*next & TASK_WAITS) {
        if (!(*prior & TASK_IS_SHARE))
            end_span(prior);
    } else if (*prior & TASK_WAITS && *next & TASK_IS_RECORDED &&
               (status == OMPT_TASK_SWITCHES || status == OMPT_TASK_YIELDS)) {
        span_begin((uint32_t)*next);
        *next |= TASK_HAS_SPAN;
    }
}

static void on_mutex_acquire(int kind, unsigned hint, unsigned implementation, uint64_t lock,
                             const void *return_address)
{
    (void)kind, (void)hint, (void)implementation, (void)lock, (void)return_address;
    lock_begin_ticks = clock_ticks();
}

static void on_mutex_acquired(int kind, uint64_t lock, const void *return_address)
{
    ompt_word *task = NULL;

    (void)kind, (void)lock;
    if (lock_wait_was_long(lock_begin_ticks) && describe_task(0, NULL, &task, NULL, NULL, NULL) &&
        task && *task & TASK_IS_RECORDED)
        lock_wait_record(place_at(CONSTRUCT_LOCK_WAIT, return_address).site, lock_begin_ticks);
}

static int initialize(ompt_lookup *lookup, int device, ompt_word *data)
{
    ompt_callback_setter *set = (ompt_callback_setter *)lookup("ompt_set_callback");

    (void)device, (void)data;
    describe_task = (ompt_task_describer *)lookup("ompt_get_task_info");
    if (!set || !describe_task)
        return 0;
    set(OMPT_PARALLEL_BEGIN, (void *)on_parallel_begin);
    set(OMPT_PARALLEL_END, (void *)on_parallel_end);
    set(OMPT_IMPLICIT_TASK, (void *)on_implicit_task);
    set(OMPT_SYNC_REGION_WAIT, (void *)on_wait);
    set(OMPT_TASK_CREATE, (void *)on_task_create);
    set(OMPT_TASK_SCHEDULE, (void *)on_task_schedule);
    set(OMPT_MUTEX_ACQUIRE, (void *)on_mutex_acquire);
    set(OMPT_MUTEX_ACQUIRED, (void *)on_mutex_acquired);
    return 1;
}

static void finalize(ompt_word *data)
{
    (void)data;
}

static void explain_giving_way(const char *reason)
{
    static struct launcher launcher;

    launcher_detect(&launcher);
    if (launcher.rank <= 0)
        notice("--openmp records nothing of this OpenMP runtime: %s", reason);
}

/* A runtime takes one tool, and the user's comes first. If we decline, the runtime goes on to those
 * of OMP_TOOL_LIBRARIES, and to the one that ThreadSanitizer needs. */
WRAPPER(struct ompt_tool *, ompt_start_tool, unsigned version, const char *runtime)
{
    static struct ompt_tool ours = {initialize, finalize, 0};
    static bool is_taken;
    int saved_errno = errno;
    __typeof__(ompt_start_tool) *next = (__typeof__(ompt_start_tool) *)binding_other_tool();
    struct ompt_tool *tool = next ? next(version, runtime) : NULL;
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");

    if (tool || (libraries && *libraries) || dlsym(RTLD_DEFAULT, "__tsan_init"))
        explain_giving_way("it takes only one tool, and the program has another");
    else if (__atomic_exchange_n(&is_taken, true, __ATOMIC_RELAXED))
        explain_giving_way("it is a second copy in the process");
    else
        tool = &ours;
    dlerror();
    errno = saved_errno;
    return tool;
}
