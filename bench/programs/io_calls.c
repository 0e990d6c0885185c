/* Usage: io_calls CALLS ROUNDS. Prints, for each kind of call, its name, its time in ns, and how
 * much longer that is than the same call straight into libc. The two take turns. */
#include "timing.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <rankweave.h>
#include <unistd.h>

enum {
    ROUND_LIMIT = 99
};

struct functions {
    ssize_t (*pwrite)(int, const void *, size_t, off_t), (*pread)(int, void *, size_t, off_t);
    size_t (*fwrite)(const void *, size_t, size_t, FILE *);
    int (*fprintf)(FILE *, const char *, ...), (*fputc)(int, FILE *),
        (*fscanf)(FILE *, const char *, ...);
    int (*open)(const char *, int, ...), (*close)(int);
};

static const char *const kinds[] = {"pwrite",  "pread",  "fwrite",   "fputc",
                                    "fprintf", "fscanf", "unfolded", "open"};

static struct functions functions_in(void *library)
{
    return (struct functions){dlsym(library, "pwrite"), dlsym(library, "pread"),
                              dlsym(library, "fwrite"), dlsym(library, "fprintf"),
                              dlsym(library, "fputc"),  dlsym(library, "fscanf"),
                              dlsym(library, "open"),   dlsym(library, "close")};
}

/* fscanf() reads what fprintf() has written. */
static double time_ns(const struct functions *with, size_t kind, long calls, int fd, FILE *stream)
{
    char data[16] = "";

    rewind(stream);
    double start = seconds();

    for (long i = 0, number; i < calls; i++) {
        switch (kind) {
        case 0:
            with->pwrite(fd, data, sizeof data, 0);
            break;
        case 1:
            with->pread(fd, data, sizeof data, 0);
            break;
        case 2:
            with->fwrite(data, 1, sizeof data, stream);
            break;
        case 3:
            with->fputc('x', stream);
            break;
        case 4:
            with->fprintf(stream, "%ld\n", i);
            break;
        case 5:
            with->fscanf(stream, "%ld", &number);
            break;
        case 6:
            rankweave_begin_named("between", NULL);
            rankweave_end();
            with->pread(fd, data, sizeof data, 0);
            break;
        default:
            with->close(with->open("blocks", O_RDONLY));
        }
    }
    return (seconds() - start) * 1e9 / (double)calls;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, long count)
{
    qsort(values, (size_t)count, sizeof *values, compare);
    return values[count / 2];
}

int main(int argc, char **argv)
{
    long calls = number_argument(argc, argv, 1), rounds = number_argument(argc, argv, 2);
    struct functions usual = functions_in(RTLD_DEFAULT),
                     direct = functions_in(dlopen("libc.so.6", RTLD_NOW));
    int fd = open("blocks", O_CREAT | O_RDWR, 0600);
    /* On one stream, the direct calls would be taken for inlined ones, and counted. */
    FILE *stream = fopen("text", "w+"), *direct_stream = fopen("direct", "w+");
    double plain_ns[ROUND_LIMIT], added_ns[ROUND_LIMIT];

    if (fd < 0 || !stream || !direct_stream || rounds > ROUND_LIMIT)
        return 1;
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        for (long round = 0; round < rounds; round++) {
            plain_ns[round] = time_ns(&direct, kind, calls, fd, direct_stream);
            added_ns[round] = time_ns(&usual, kind, calls, fd, stream) - plain_ns[round];
        }
        printf("%s %.1f %.1f\n", kinds[kind], median(plain_ns, rounds), median(added_ns, rounds));
    }
    return 0;
}
