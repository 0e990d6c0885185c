/* Simulates another kernel's answers to perf_event_open. With REFUSAL it gives that errno. With
 * PMU_SIZE it has hardware counters, of which a group can hold that many: instructions and misses
 * are in truth page faults, and the others the task's clock. PMU_LACKS is one that it lacks. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

static int number_in(const char *variable)
{
    return getenv(variable) ? atoi(getenv(variable)) : -1;
}

static int adapt(struct perf_event_attr *event, int leader)
{
    static __thread int in_group;

    if (number_in("REFUSAL") > 0)
        return number_in("REFUSAL");
    if (leader < 0)
        in_group = 0;
    if (event->type != PERF_TYPE_HARDWARE)
        return 0;
    if (number_in("PMU_SIZE") <= 0 || (int)event->config == number_in("PMU_LACKS"))
        return ENOENT;
    event->type = PERF_TYPE_SOFTWARE;
    event->config = event->config % 2 ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_TASK_CLOCK;
    return ++in_group > number_in("PMU_SIZE") ? EINVAL : 0;
}

long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"), words[6];
    struct perf_event_attr event;
    va_list list;

    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open) {
        event = *(struct perf_event_attr *)words[0];
        words[0] = (long)&event;
        int error = adapt(&event, (int)words[3]);
        if (error) {
            errno = error;
            return -1;
        }
    }
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
