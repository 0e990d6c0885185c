#include "query/openmp_times.h"

#include "query/distribution.h"

enum {
    BATCH = 256
};

enum slice_role {
    SLICE_OTHER,
    SLICE_REGION,
    SLICE_SHARE,
    SLICE_TASK,
    SLICE_WAIT,
    SLICE_LOCK_WAIT,
    SLICE_MPI
};

/* Three clocks, each of which stands still outside the period. */
struct clocks {
    int64_t all_ns;
    int64_t free_ns;   /* stops while a thread of a team is in MPI */
    int64_t serial_ns; /* stops while a region is open */
};

struct open_slice {
    enum slice_role role;
    enum slice_role doing; /* its role, or that of the slice around it */
    uint32_t site;
    int64_t start_ns;
    struct clocks begin;
    uint64_t lone_number; /* of a region that began with no other open: the count of regions */
};

/* A thread's part in a region. It outlasts its slice, up to the region's end. */
struct share {
    int64_t work_ns, free_work_ns, free_lock_ns, polls_ns;
    struct clocks nested;
    int64_t team;
    bool has_ended;
};

struct followed_thread {
    ARRAY(struct open_slice) open;
    ARRAY(struct share) shares; /* the innermost last */
    struct clocks counted;
    int64_t serial_mpi_ns, region_ns;
    bool holds_team_in_mpi;
};

struct ended_region {
    struct open_slice slice;
    uint32_t thread;
    int64_t team;
    struct clocks end;
};

struct pass {
    const struct openmp_reading *reading;
    const struct process *process;
    struct rank_times *times;
    struct followed_thread *threads;
    ARRAY(uint32_t) engaged; /* the threads that have shares */
    ARRAY(struct team_member) members;
    ARRAY(struct ended_region) cut_off;
    struct clocks now;
    int64_t last_ns; /* cropped, or INT64_MIN */
    int64_t free_parallel_ns, free_taken_ns;
    size_t open_regions, threads_in_mpi;
    uint64_t region_count;
};

void thread_times_add(struct thread_times *sum, const struct thread_times *part)
{
    add_to(&sum->work_ns, part->work_ns);
    add_to(&sum->wait_ns, part->wait_ns);
    add_to(&sum->lock_wait_ns, part->lock_wait_ns);
    add_to(&sum->mpi_ns, part->mpi_ns);
    add_to(&sum->imbalance_ns, part->imbalance_ns);
}

int64_t times_threads(int64_t ns, int64_t threads)
{
    int64_t product;

    return __builtin_mul_overflow(ns, MAX(threads, 0), &product) ? INT64_MAX : product;
}

static enum slice_role role_of(struct meaning meaning)
{
    if (meaning.library != LIBRARY_OPENMP)
        return library_runs_on_threads(meaning.library) || meaning.kind == KIND_OWN_WORK
                   ? SLICE_MPI
                   : SLICE_OTHER;
    if (meaning.kind == KIND_PARALLEL_REGION)
        return meaning.traits & CALL_IS_NONBLOCKING ? SLICE_SHARE : SLICE_REGION;
    if (meaning.kind != KIND_OTHER_CALL)
        return SLICE_WAIT;
    return meaning.traits & CALL_MAY_WAIT ? SLICE_LOCK_WAIT : SLICE_TASK;
}

/* Damage can give a trace any time. */
static int64_t bounded(int64_t ns)
{
    return MAX(MIN(ns, INT64_C(1) << 59), -(INT64_C(1) << 59));
}

static int64_t cropped(const struct pass *pass, int64_t time_ns)
{
    const struct openmp_reading *reading = pass->reading;

    time_ns = bounded(time_ns);
    time_ns = reading->left_out ? left_out_crop(reading->left_out, time_ns) : time_ns;
    return bounded(MIN(MAX(time_ns, reading->period.from_ns), reading->period.to_ns));
}

static void advance(struct pass *pass, int64_t to_ns)
{
    int64_t step_ns = pass->last_ns == INT64_MIN ? 0 : MAX(to_ns - pass->last_ns, 0);

    pass->last_ns = MAX(pass->last_ns, to_ns);
    pass->now.all_ns += step_ns;
    pass->now.free_ns += pass->threads_in_mpi ? 0 : step_ns;
    pass->now.serial_ns += pass->open_regions ? 0 : step_ns;
    pass->free_parallel_ns += pass->open_regions && !pass->threads_in_mpi ? step_ns : 0;
}

static enum slice_role doing(const struct followed_thread *thread)
{
    return thread->open.count ? thread->open.items[thread->open.count - 1].doing : SLICE_OTHER;
}

static struct share *innermost_share(const struct followed_thread *thread)
{
    return thread->shares.count ? &thread->shares.items[thread->shares.count - 1] : NULL;
}

/* Counts the thread's time since its previous event. */
static void catch_up(const struct pass *pass, struct followed_thread *thread)
{
    struct share *share = innermost_share(thread);
    enum slice_role role = doing(thread);
    int64_t free_ns = pass->now.free_ns - thread->counted.free_ns;

    if (role == SLICE_MPI) {
        thread->serial_mpi_ns += pass->now.serial_ns - thread->counted.serial_ns;
    } else if (share && (role == SLICE_SHARE || role == SLICE_TASK)) {
        share->work_ns += pass->now.all_ns - thread->counted.all_ns;
        share->free_work_ns += free_ns;
    } else if (share && role == SLICE_LOCK_WAIT) {
        share->free_lock_ns += free_ns;
    }
    thread->counted = pass->now;
}

static bool begin_share(struct pass *pass, struct followed_thread *thread)
{
    struct share *last = innermost_share(thread);

    /* The end of its previous region is lost, or has been moved. */
    if (last && last->has_ended && doing(thread) == SLICE_OTHER) {
        last->has_ended = false;
        return true;
    }
    if (!last && !ARRAY_PUSH(pass->engaged, (uint32_t)(thread - pass->threads)))
        return false;
    pass->times->threads = MAX(pass->times->threads, (int64_t)pass->engaged.count);
    return ARRAY_PUSH(thread->shares, (struct share){0});
}

static bool take_begin(struct pass *pass, struct followed_thread *thread, const struct event *begin)
{
    enum slice_role role = role_of(process_meaning(pass->process, begin->site));
    struct open_slice slice = {role, role ?: doing(thread), begin->site, bounded(begin->time_ns),
                               .begin = pass->now};

    if (role == SLICE_REGION) {
        pass->region_count++;
        slice.lone_number = pass->open_regions++ ? 0 : pass->region_count;
    }
    return (role != SLICE_SHARE || begin_share(pass, thread)) && ARRAY_PUSH(thread->open, slice);
}

static struct thread_times times_of(struct pass *pass, const struct share *share,
                                    struct clocks length)
{
    int64_t all_ns = MAX(length.all_ns - share->nested.all_ns, 0);
    int64_t free_ns = MAX(length.free_ns - share->nested.free_ns, 0);
    struct thread_times times = {.work_ns = MAX(share->work_ns - share->polls_ns, 0),
                                 .wait_ns =
                                     MAX(free_ns - share->free_work_ns - share->free_lock_ns, 0),
                                 .lock_wait_ns = share->free_lock_ns};

    times.mpi_ns = MAX(all_ns - times.work_ns - times.wait_ns - times.lock_wait_ns, 0);
    /* For now, all but the waiting. */
    times.imbalance_ns = share->free_work_ns + share->free_lock_ns + share->nested.free_ns;
    add_to(&pass->free_taken_ns, free_ns);
    return times;
}

/* Takes the shares that belong to the region from their threads. */
static bool gather_team(struct pass *pass, const struct ended_region *region, struct clocks length)
{
    const struct thread *sources = pass->process->threads.items;
    size_t kept = 0;
    bool has_memory = true;

    pass->members.count = 0;
    for (size_t i = 0; i < pass->engaged.count; i++) {
        uint32_t index = pass->engaged.items[i];
        struct followed_thread *thread = &pass->threads[index];
        const struct share *share = innermost_share(thread);

        if (share && share->has_ended && share->team == region->team &&
            sources[index].subprocess == sources[region->thread].subprocess) {
            struct team_member member = {index, times_of(pass, share, length)};

            has_memory &= ARRAY_PUSH(pass->members, member);
            thread->shares.count--;
        }
        if (thread->shares.count)
            pass->engaged.items[kept++] = index;
    }
    pass->engaged.count = kept;
    return has_memory;
}

static bool settle(struct pass *pass, const struct ended_region *region)
{
    const struct open_slice *slice = &region->slice;
    struct followed_thread *starter = &pass->threads[region->thread];
    struct clocks length = {.all_ns = region->end.all_ns - slice->begin.all_ns,
                            .free_ns = region->end.free_ns - slice->begin.free_ns};
    int64_t longest_ns = 0;

    if (!gather_team(pass, region, length))
        return false;
    for (size_t i = 0; i < pass->members.count; i++)
        longest_ns = MAX(longest_ns, pass->members.items[i].times.imbalance_ns);
    for (size_t i = 0; i < pass->members.count; i++) {
        struct thread_times *times = &pass->members.items[i].times;

        times->imbalance_ns = MIN(longest_ns - times->imbalance_ns, times->wait_ns);
        thread_times_add(&pass->times->in_regions, times);
    }
    struct share *outer = innermost_share(starter);
    if (outer) {
        add_to(&outer->nested.all_ns, length.all_ns);
        add_to(&outer->nested.free_ns, length.free_ns);
    }
    add_to(&starter->region_ns, length.all_ns);
    return !length.all_ns ||
           pass->reading->visit(
               pass->reading->context,
               &(struct region_run){slice->site, region->thread, slice->start_ns, length.all_ns,
                                    slice->lone_number == pass->region_count ? length.free_ns : 0,
                                    pass->members.items, pass->members.count});
}

static bool take_end(struct pass *pass, struct followed_thread *thread, const struct event *end)
{
    if (!thread->open.count)
        return true;
    const struct open_slice *slice = &thread->open.items[--thread->open.count];
    struct share *share = innermost_share(thread);

    if (slice->role == SLICE_SHARE && share) {
        share->team = details_integer(event_details(end), "team", 0);
        share->has_ended = true;
    }
    if (slice->role != SLICE_REGION)
        return true;
    struct ended_region region = {*slice, end->thread,
                                  details_integer(event_details(end), "team", 0), pass->now};

    pass->open_regions--;
    /* Ends that are made up come in any order, so its shares may still be open. */
    return end->flags & (EVENT_UNFINISHED | EVENT_CLIPPED) ? ARRAY_PUSH(pass->cut_off, region)
                                                           : settle(pass, &region);
}

static void take_polls(const struct pass *pass, struct followed_thread *thread,
                       const struct event *polls)
{
    int64_t end_ns = bounded(polls->time_ns) + bounded(polls->estimated_ns);
    int64_t length_ns = MAX(cropped(pass, end_ns) - cropped(pass, polls->time_ns), 0);
    struct share *share = innermost_share(thread);

    if (share)
        share->polls_ns = bounded(share->polls_ns + length_ns);
    else if (!pass->open_regions)
        thread->serial_mpi_ns = bounded(thread->serial_mpi_ns + length_ns);
}

static bool take(struct pass *pass, const struct event *event)
{
    struct followed_thread *thread = &pass->threads[event->thread];

    advance(pass, cropped(pass, event->time_ns));
    if (event->kind == EVENT_POLLS)
        take_polls(pass, thread, event);
    if (event->kind != EVENT_BEGIN && event->kind != EVENT_END)
        return true;
    catch_up(pass, thread);
    bool has_memory = event->kind == EVENT_BEGIN ? take_begin(pass, thread, event)
                                                 : take_end(pass, thread, event);

    pass->threads_in_mpi -= thread->holds_team_in_mpi;
    thread->holds_team_in_mpi = thread->shares.count && doing(thread) == SLICE_MPI;
    pass->threads_in_mpi += thread->holds_team_in_mpi;
    return has_memory;
}

/* The serial code is that of the thread that starts the regions. */
static bool finish(struct pass *pass)
{
    struct rank_times *times = pass->times;
    struct followed_thread *leader = pass->threads;

    for (size_t i = 0; i < pass->cut_off.count; i++)
        if (!settle(pass, &pass->cut_off.items[i]))
            return false;
    if (pass->reading->period.to_ns != INT64_MAX)
        advance(pass, bounded(pass->reading->period.to_ns));
    for (size_t i = 0; i < pass->process->threads.count; i++) {
        struct followed_thread *thread = &pass->threads[i];

        if ((COMPARE(thread->region_ns, leader->region_ns)
                 ?: COMPARE(thread->serial_mpi_ns, leader->serial_mpi_ns)) > 0)
            leader = thread;
    }
    times->threads = MAX(times->threads, 1);
    times->serial_ns = MAX(pass->now.serial_ns - leader->serial_mpi_ns, 0);
    times->serial_idle_ns = times_threads(times->serial_ns, times->threads - 1);
    times->unused_ns =
        MAX(times_threads(pass->free_parallel_ns, times->threads) - pass->free_taken_ns, 0);
    return true;
}

bool openmp_times_read(struct rank_times *times, struct reader *reader,
                       const struct openmp_reading *reading)
{
    const struct process *process = &reader->process;
    struct pass pass = {
        reading, process, times, calloc(process->threads.count + 1, sizeof *pass.threads),
        .last_ns =
            reading->period.from_ns == INT64_MIN ? INT64_MIN : bounded(reading->period.from_ns)};
    struct event events[BATCH];
    bool has_memory = pass.threads;

    *times = (struct rank_times){0};
    reader->rewind(reader);
    for (size_t count; has_memory && (count = reader->read(reader, events, BATCH));)
        for (size_t i = 0; has_memory && i < count; i++)
            if (events[i].thread < process->threads.count &&
                process->threads.items[events[i].thread].role == TRACK_ROLE_PROGRAM)
                has_memory = take(&pass, &events[i]);
    has_memory = has_memory && !reader->out_of_memory && finish(&pass);
    for (size_t i = 0; pass.threads && i < process->threads.count; i++) {
        ARRAY_FREE(pass.threads[i].open);
        ARRAY_FREE(pass.threads[i].shares);
    }
    free(pass.threads);
    ARRAY_FREE(pass.engaged);
    ARRAY_FREE(pass.members);
    ARRAY_FREE(pass.cut_off);
    return has_memory;
}
