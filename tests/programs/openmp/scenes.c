/* usage: scenes SCENE...  Each is a function. It prints the time that its threads worked, its
 * length, and a result that must not depend on who watches. */
#include "measured.h"

#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define SEPARATE static __attribute__((noinline))

static long result;

static void add(long amount)
{
    __atomic_fetch_add(&result, amount, __ATOMIC_RELAXED);
}

/* It shares no variable, so the compiler may end it with a jump. */
SEPARATE void uneven(void)
{
#pragma omp parallel /* uneven */
    work(omp_get_thread_num() == 2 ? 160 : 40);
}

SEPARATE void barriers(void)
{
#pragma omp parallel
    {
        int copied = 0;

        work(omp_get_thread_num() == 0 ? 30 : 5);
#pragma omp barrier
#pragma omp for schedule(static)
        for (int i = 0; i < 4; i++)
            work(i == 1 ? 30 : 5);
#pragma omp for schedule(dynamic) reduction(+ : result)
        for (int i = 0; i < 5; i++) {
            work(15);
            result += i;
        }
#pragma omp sections
        {
#pragma omp section
            work(30);
#pragma omp section
            work(5);
        }
#pragma omp single
        work(30);
#pragma omp single copyprivate(copied)
        {
            work(30);
            copied = 7;
        }
        add(copied);
        work(20);
#pragma omp barrier
    }
}

#define PRAGMA(text) _Pragma(#text)
#define LOOP(...)                        \
    PRAGMA(omp parallel for __VA_ARGS__) \
    for (long i = 3; i < 17; i += 2)     \
    add(i), work(8)

SEPARATE void loops(void)
{
    LOOP(schedule(static, 2));
    LOOP(schedule(dynamic, 2));
    LOOP(schedule(guided, 2));
    LOOP(schedule(runtime));
    LOOP(schedule(monotonic : dynamic));
    LOOP(schedule(monotonic : guided));
    LOOP(schedule(monotonic : runtime));
    LOOP(schedule(nonmonotonic : runtime));
#pragma omp parallel sections
    {
#pragma omp section
        work(20);
#pragma omp section
        add(1000);
    }
}

static long tree(int depth)
{
    long left, right;

    if (!depth)
        return work(10), 1;
#pragma omp task shared(left)
    left = tree(depth - 1);
#pragma omp task shared(right) untied
    right = tree(depth - 1);
#pragma omp taskwait
    return left + right;
}

SEPARATE void tasks(void)
{
#pragma omp parallel
    {
#pragma omp single
        {
            add(tree(3));
#pragma omp taskloop num_tasks(6)
            for (long i = 0; i < 6; i++)
                add(i), work(15);
#pragma omp taskgroup
            for (int i = 0; i < 3; i++) {
#pragma omp task depend(inout : result)
                add(i), work(10);
            }
        }
        /* These run in the barrier that ends the region. */
#pragma omp master
        for (int i = 0; i < 8; i++) {
#pragma omp task
            add(i), work(25);
        }
    }
}

SEPARATE void reductions(void)
{
    long sum = 0;

#pragma omp parallel reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 5, work(80);
    }
    add(sum);
}

SEPARATE void locks(void)
{
    omp_lock_t lock;

    omp_init_lock(&lock);
#pragma omp parallel
    {
#pragma omp critical
        work(15);
#pragma omp critical(named)
        work(1);
#pragma omp barrier
        omp_set_lock(&lock);
        work(15);
        omp_unset_lock(&lock);
    }
}

SEPARATE void nested(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        int outer = omp_get_thread_num();

        work(20);
#pragma omp parallel num_threads(2)
        work(outer + omp_get_thread_num() == 2 ? 140 : 60);
        work(20);
    }
    omp_set_max_active_levels(1);
}

SEPARATE void alone(void)
{
    volatile int is_large = 0;

#pragma omp parallel if (is_large)
    {
#pragma omp for
        for (int i = 0; i < 2; i++)
            work(20);
        work(40);
    }
}

SEPARATE void cancelled(void)
{
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 8; i++) {
            work(30);
#pragma omp cancel for
        }
        work(omp_get_thread_num() == 1 ? 80 : 10);
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
        add(1000);
    }
}

static void *start_team(void *slowest_ms)
{
#pragma omp parallel num_threads(2)
    work(omp_get_thread_num() ? (int)(intptr_t)slowest_ms : 20);
    return NULL;
}

SEPARATE void starters(void)
{
    pthread_t other;

    pthread_create(&other, NULL, start_team, (void *)60);
    start_team((void *)120);
    pthread_join(other, NULL);
}

/* libgomp cannot start threads in a child whose parent has had some. */
SEPARATE void forked(void)
{
    int status;

    fflush(stdout);
    if (!fork()) {
        omp_set_num_threads(4);
        uneven();
        exit(7);
    }
    wait(&status);
    add(WEXITSTATUS(status));
}

SEPARATE void keeps_errno(void)
{
#pragma omp parallel
    {
        errno = EDOM;
#pragma omp critical
        add(errno);
    }
}

SEPARATE void killed(void)
{
#pragma omp parallel
    {
        work(10);
#pragma omp barrier
        work(omp_get_thread_num() ? 0 : 100);
#pragma omp master
        kill(getpid(), SIGKILL);
    }
}

/* By direct calls, since a call through a pointer hides a function that ends with a jump. */
#define SCENE(name) (strcmp(wanted, #name) == 0 ? name() : (void)0)

static void play(const char *wanted)
{
    SCENE(uneven);
    SCENE(barriers);
    SCENE(loops);
    SCENE(tasks);
    SCENE(reductions);
    SCENE(locks);
    SCENE(nested);
    SCENE(alone);
    SCENE(cancelled);
    SCENE(starters);
    SCENE(forked);
    SCENE(keeps_errno);
    SCENE(killed);
}

int main(int argc, char **argv)
{
    omp_set_num_threads(4);
    for (int word = 1; word < argc; word++) {
        int64_t start_ns = now_ns();

        worked_ns = result = 0;
        play(argv[word]);
        printf("%s %lld %lld %ld\n", argv[word], (long long)worked_ns,
               (long long)(now_ns() - start_ns), result);
    }
    return 0;
}
