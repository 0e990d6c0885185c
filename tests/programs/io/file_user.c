/* Uses files without MPI, in the way that its argument names. It checks the results itself. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__))

static char block[1 << 16];
/* Keeps the compiler from choosing the plain function for a fortified one. */
static volatile size_t hundred = 100;

static void fail(int line)
{
    fprintf(stderr, "line %d failed; errno is %d\n", line, errno);
    _exit(1);
}

static int create(const char *path)
{
    int fd = open(path, O_CREAT | O_RDWR | O_TRUNC, 0640);

    CHECK(fd >= 0);
    return fd;
}

static void put(int fd, size_t size)
{
    CHECK(write(fd, block, size) == (ssize_t)size);
}

static void use_descriptors(void)
{
    struct iovec parts[] = {{block, 30}, {block + 30, 7}};
    int fd = create("a.dat"), copy = dup(fd), high = fcntl(fd, F_DUPFD, 100);
    struct stat status;

    CHECK(fstat(fd, &status) == 0 && (status.st_mode & 0707) == 0600);
    for (size_t i = 0; i < 300; i++)
        put(i % 3 ? copy : high, i * 7);
    CHECK(pwrite(fd, block, 999, 5) == 999 && writev(fd, parts, 2) == 37);
    CHECK(pwritev(fd, parts, 2, 0) == 37 && pwritev2(fd, parts, 2, 9, 0) == 37);
    CHECK(fsync(fd) == 0 && fdatasync(fd) == 0 && close(fd) == 0);
    fd = openat(AT_FDCWD, "a.dat", O_RDONLY);
    CHECK(read(fd, block, hundred) == 100 && pread(fd, block, hundred, 1) == 100);
    CHECK(readv(fd, parts, 2) == 37 && preadv(fd, parts, 2, 3) == 37);
    CHECK(dup2(creat("b.dat", 0600), copy) == copy);
    CHECK(sendfile(copy, fd, NULL, 5000) == 5000);
    CHECK(copy_file_range(fd, NULL, copy, NULL, 300, 0) == 300 || errno != EBADF);
    put(copy, 11);
    while (read(fd, block, sizeof block) > 0) {
    }
    CHECK(write(fd, block, 1) == -1 && errno == EBADF);
    CHECK(open("absent", O_RDONLY) == -1 && errno == ENOENT);
    errno = EDOM;
    put(create("c.dat"), 1);
    CHECK(errno == EDOM);
}

static void write_stream(void)
{
    FILE *out = fopen("text.dat", "w");

    for (int i = 0; i < 3000; i++) {
        fprintf(out, "%d %.3f\n", i, i / 7.0);
        fputs("a line of text\n", out);
        fputc('x', out);
        CHECK(fwrite("12345678", 4, 2, out) == 2);
        for (int k = 0; k < i % 5; k++)
            putc_unlocked('y', out);
        fputs_unlocked("z\n", out);
    }
    fprintf(out, "42");
    CHECK(fflush(out) == 0 && fclose(out) == 0);
}

static void read_stream(void)
{
    FILE *in = fopen("text.dat", "r");
    char line[100], *grown = NULL;
    size_t size = 0;
    double real;

    for (int i = 0, number; i < 3000; i++) {
        CHECK(fscanf(in, "%d %lf ", &number, &real) == 2 && number == i);
        CHECK(i % 2 ? fgets(line, (int)hundred, in) != NULL : getline(&grown, &size, in) == 15);
        CHECK(ungetc(fgetc(in), in) == 'x' && fread(line, 3, hundred / 33, in) == 3);
        while (getc_unlocked(in) != '\n') {
        }
    }
    CHECK(fread(line, 3, 1, in) == 0 && feof(in) && fclose(in) == 0);
    free(grown);
}

static void use_streams(void)
{
    char *text;
    size_t size;
    FILE *memory = open_memstream(&text, &size), *stream = fdopen(create("small.dat"), "w");
    int number;

    write_stream();
    read_stream();
    CHECK(fprintf(memory, "%d", 7) == 1 && fclose(memory) == 0);
    CHECK(fputs("123", stream) >= 0 && fclose(stream) == 0);
    CHECK(freopen("small.dat", "r", stdin) && scanf("%d", &number) == 1 && number == 123);
    CHECK(freopen("stdout.dat", "w", stdout));
    printf("%d items\n", number);
    puts("done");
    putchar('!');
    free(text);
}

static void use_odd_files(void)
{
    char long_name[251] = "", *name = memset(long_name, 'n', 250);
    int pipe_ends[2], fd = create("old name");

    put(fd, 1);
    CHECK(rename("old name", "new name") == 0);
    put(fd, 2);
    fd = (int)syscall(SYS_openat, AT_FDCWD, "deleted", O_CREAT | O_WRONLY, 0600);
    CHECK(unlink("deleted") == 0);
    put(fd, 4);
    put(create("<b>\"a\\b\"\n\033[31m\xff\xc3\xa9<script>"), 5);
    CHECK(mkdir(name, 0700) == 0 && chdir(name) == 0);
    put(fd = create(name), 6);
    CHECK(chdir("..") == 0 && syscall(SYS_close, fd) == 0 && pipe(pipe_ends) == 0);
    put(pipe_ends[1], 7);
    CHECK(read(pipe_ends[0], block, 7) == 7 && pipe_ends[0] == fd);
    put(open("/dev/null", O_WRONLY), 8);
    put(memfd_create("memory", 0), 9);
    CHECK(read(open("/proc/self/stat", O_RDONLY), block, 10) == 10);
    for (int i = 0; i < 300; i++) {
        sprintf(name, "many-%d", i);
        put(fd = create(name), 10);
        close(fd);
    }
    for (fd = 3; fd < 1100; fd++)
        close(fd);
    put(create("after closing all"), 11);
}

static void *write_lines(void *stream)
{
    for (int i = 0; i < 20000; i++)
        fputs("0123456789", stream);
    return NULL;
}

static void *write_until_cancelled(void *stream)
{
    for (;;) {
        fputc('c', stream);
        fflush(stream);
    }
    return NULL;
}

static void use_threads(void)
{
    FILE *shared = fopen("shared.dat", "w"), *cancelled = fopen("cancelled.dat", "w");
    pthread_t threads[4];
    pthread_attr_t small;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)sysconf(_SC_THREAD_STACK_MIN));
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], &small, write_lines, shared) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    CHECK(pthread_create(threads, NULL, write_until_cancelled, cancelled) == 0);
    pthread_cancel(*threads);
    pthread_join(*threads, NULL);
    CHECK(fclose(shared) == 0 && fclose(cancelled) == 0);
}

static void await(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void use_children(void)
{
    int fd = create("parent.dat"), other = create("helper.dat");
    pid_t child;

    put(fd, 1);
    if (!(child = fork())) {
        put(fd, 20);
        put(create("child.dat"), 300);
        _exit(0);
    }
    await(child);
    if (!(child = vfork())) {
        dup2(other, fd);
        put(fd, 4000);
        close(other);
        execlp("cat", "cat", "child.dat", NULL);
    }
    await(child);
    put(fd, 50000);
}

static int log_fd;
static volatile sig_atomic_t signals;

static void write_in_handler(int number)
{
    int saved_errno = errno;

    put(log_fd, 1);
    signals += number == SIGALRM;
    errno = saved_errno;
}

static void use_signals(void)
{
    FILE *out = fopen("main.dat", "w");
    long count = 0;

    log_fd = create("handler.dat");
    signal(SIGALRM, write_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (; signals < 200; count++) {
        fputs("ab", out);
        free(malloc(hundred * 50));
    }
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", 2 * count);
}

static void die(void)
{
    int fd = create("killed.dat");

    for (int i = 0; i < 5000; i++)
        put(fd, 3);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"descriptors", use_descriptors},
                  {"streams", use_streams},
                  {"odd", use_odd_files},
                  {"threads", use_threads},
                  {"children", use_children},
                  {"signals", use_signals},
                  {"die", die}};

    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    return 0;
}
