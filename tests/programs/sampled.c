/* Spends known amounts of CPU time in known functions, and does what could upset a sampler.
 * Usage: sampled SCENE */
#include <rankweave.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef HAS_MPI
#include <mpi.h>
#endif

#define OWN_FRAME static __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

static __thread volatile double sink = 1;

static void insist(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s: %s\n", what, strerror(errno));
        _exit(1);
    }
}

static double cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define REPEAT_FOR(ms, times)                               \
    for (double until = cpu_ms() + (ms); cpu_ms() < until;) \
        for (int turn = 0; turn < (times); turn++)

/* The addend keeps the compiler from folding equal functions into one. */
#define BURNER(name, addend)        \
    OWN_FRAME void name(double ms)  \
    {                               \
        REPEAT_FOR(ms, 20000)       \
        sink = sink / 2 + (addend); \
    }

BURNER(most, 1)
BURNER(less, 2)
BURNER(least, 3)

static void shares(void)
{
    for (int round = 0; round < 4; round++) {
        most(60);
        less(30);
        least(10);
    }
}

INLINED void inlined(void)
{
    REPEAT_FOR(20, 20000)
    sink = sink / 3 + 4;
}

OWN_FRAME int compare(const void *left, const void *right)
{
    least(10);
    return *(const int *)left - *(const int *)right;
}

OWN_FRAME void in_libm(void)
{
    REPEAT_FOR(60, 5000)
    sink = fabs(sink) + cos(sink) / 8;
}

OWN_FRAME void in_vdso(void)
{
    struct timespec now;

    REPEAT_FOR(30, 5000)
    clock_gettime(CLOCK_MONOTONIC, &now);
}

OWN_FRAME void handle_signal(int number)
{
    less(20);
    sink += number;
}

OWN_FRAME void recurse(int depth, size_t frame_size)
{
    volatile char *room = __builtin_alloca(frame_size);

    *room = 0;
    if (depth)
        recurse(depth - 1, frame_size);
    else
        most(20);
    sink += *room;
}

OWN_FRAME void callers(void)
{
    inlined();
    qsort((int[]){3, 2, 1}, 3, sizeof(int), compare);
    in_libm();
    in_vdso();
    signal(SIGUSR1, handle_signal);
    raise(SIGUSR1);
    recurse(20, 64);
    sink += 1;
}

static void moves(void)
{
    insist(chdir("/") == 0, "chdir");
    in_libm();
}

static void deep(void)
{
    recurse(1000, 16);
    recurse(4, 1 << 16);
}

/* From the inside, these two look alike. Their frames have pages that are never touched. */
OWN_FRAME void tall_left(void)
{
    recurse(1, 10 << 10);
    sink += 1;
}

OWN_FRAME void tall_right(void)
{
    recurse(1, 10 << 10);
    sink += 2;
}

static void tall(void)
{
    for (int i = 0; i < 16; i++) {
        RANKWEAVE_BEGIN("left");
        tall_left();
        RANKWEAVE_END();
        tall_right();
    }
}

static void *work(void *name)
{
    prctl(PR_SET_NAME, name);
    less(100);
    return NULL;
}

static void *start_more(void *unused)
{
    pthread_t thread;

    pthread_create(&thread, NULL, work, "second");
    work("first");
    pthread_join(thread, NULL);
    return unused;
}

static void threads(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, start_more, NULL);
    pthread_join(thread, NULL);
}

static void outlived(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, work, "last");
    pthread_exit(NULL);
}

static void sleeps(void)
{
    const size_t size = 64 << 20;

    most(30);
    insist(poll(NULL, 0, 250) == 0, "an undisturbed sleep");
    memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, size);
    less(30);
}

/* Its time in the kernel is short, so that an ordinary user also gets samples of it. */
OWN_FRAME void touch(size_t pages)
{
    size_t size = (size_t)getpagesize();
    char *memory = mmap(NULL, pages * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(memory, pages * size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++) {
        memory[i * size] = 1;
        for (int turn = 0; turn < 10000; turn++)
            sink = sink / 2 + 5;
    }
}

static void faults(void)
{
    least(5);
    touch(2000);
    less(60);
}

static void *doze(void *unused)
{
    for (int i = 0; i < 30; i++)
        poll(NULL, 0, 10);
    return unused;
}

static void crowd(void)
{
    pthread_t all[24];

    for (size_t i = 0; i < 24; i++)
        pthread_create(&all[i], NULL, doze, NULL);
    for (size_t i = 0; i < 24; i++)
        pthread_join(all[i], NULL);
}

static int hold_loader(struct dl_phdr_info *image, size_t size, void *unused)
{
    (void)image, (void)size, (void)unused;
    most(150);
    return 1;
}

/* The sampler needs the loader's lock. */
static void starves(void)
{
    dl_iterate_phdr(hold_loader, NULL);
}

OWN_FRAME void in_kernel(void)
{
    static char zeros[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);

    REPEAT_FOR(100, 4)
    insist(read(fd, zeros, sizeof zeros) == sizeof zeros, "an undisturbed read");
    most(30);
}

/* The numbers of the sampler's descriptors go to files of the same kind. */
static void closes(void)
{
    struct epoll_event event = {.events = EPOLLOUT | EPOLLONESHOT};
    int ends[2], fds[16];

    most(20);
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    for (size_t i = 0; i < 16; i++)
        fds[i] = epoll_create1(0);
    insist(pipe(ends) == 0, "pipe");
    for (size_t i = 0; i < 16; i++)
        epoll_ctl(fds[i], EPOLL_CTL_ADD, ends[1], &event);
    least(250);
    threads();
    for (size_t i = 0; i < 16; i++)
        insist(epoll_wait(fds[i], &event, 1, 0) == 1, "an event that nobody has taken");
}

static void await_child(pid_t child)
{
    int status = 1;

    insist(waitpid(child, &status, 0) == child && !status, "the child's end");
}

static void forks(void)
{
    for (int i = 0; i < 20; i++) {
        pid_t helper = fork();

        if (!helper)
            _exit(!dlopen("libm.so.6", RTLD_NOW));
        most(2);
        await_child(helper);
    }
    pid_t child = fork();
    if (!child) {
        rankweave_instant("child", NULL, NULL, 0);
        less(50);
        exit(0);
    }
    await_child(child);
}

static void *work_when_told(void *barrier)
{
    pthread_barrier_wait(barrier);
    return work("early");
}

static void enables(void)
{
    pthread_barrier_t barrier;
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, work_when_told, &barrier);
    insist(rankweave_enable("first.json") == 0, "enable");
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    insist(rankweave_disable() == 0 && rankweave_enable("second.json") == 0, "enable again");
    least(30);
}

/* Each span lies within one function. */
static void spans(void)
{
    for (int i = 0; i < 10; i++) {
        {
            RANKWEAVE_SPAN("most");
            most(3);
        }
        RANKWEAVE_SPAN("less");
        less(3);
    }
}

static void floods(void)
{
    REPEAT_FOR(400, 1)
    {
        most(0.2);
        for (int i = 0; i < 500; i++) {
            RANKWEAVE_SPAN("filler");
        }
    }
}

/* Until it is killed. */
static void endless(void)
{
    most(50);
    puts("burnt");
    fflush(stdout);
    pause();
}

#ifdef HAS_MPI
static void ranks(void)
{
    int rank;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        most(100);
    MPI_Barrier(MPI_COMM_WORLD);
    spans();
    MPI_Finalize();
}
#endif

int main(int argc, char **argv)
{
#define SCENE(name)                                \
    if (argc > 1 && strcmp(argv[1], #name) == 0) { \
        name();                                    \
        return sink == 0;                          \
    }
    SCENE(shares)
    SCENE(callers)
    SCENE(moves)
    SCENE(deep)
    SCENE(tall)
    SCENE(threads)
    SCENE(outlived)
    SCENE(sleeps)
    SCENE(faults)
    SCENE(crowd)
    SCENE(starves)
    SCENE(in_kernel)
    SCENE(closes)
    SCENE(forks)
    SCENE(enables)
    SCENE(spans)
    SCENE(floods)
    SCENE(endless)
#ifdef HAS_MPI
    SCENE(ranks)
#endif
    return 2;
}
