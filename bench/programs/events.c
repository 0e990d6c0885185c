/* events COUNT: what each kind of event costs, first while tracing is off and then on. It prints
 * the ns of each, and of two counter reads, which alternate with it in blocks. */
#include <rankweave.h>

#include "clock/clock.h"
#include "timing.h"

#include <stdio.h>

enum {
    BLOCKS = 20
};

static double seconds_of_floor(long count)
{
    double start = seconds();

    for (long i = 0; i < count; i++) {
        __asm__ volatile("" : : "r"(clock_counter()));
        __asm__ volatile("" : : "r"(clock_counter()));
    }
    return seconds() - start;
}

/* The barrier keeps the compiler from testing once, outside the loop, whether tracing is on. */
#define MEASURE(title, count, ...)                                                             \
    do {                                                                                       \
        double own_s = 0, floor_s = 0;                                                         \
        for (int block = 0; block < BLOCKS; block++) {                                         \
            floor_s += seconds_of_floor(floor_count / BLOCKS);                                 \
            double start = seconds();                                                          \
            for (long i = 0; i < (count) / BLOCKS; i++) {                                      \
                __VA_ARGS__;                                                                   \
                __asm__ volatile("" : : : "memory");                                           \
            }                                                                                  \
            own_s += seconds() - start;                                                        \
        }                                                                                      \
        printf("%f %f %s\n", own_s / (double)(count)*1e9, floor_s / (double)floor_count * 1e9, \
               title);                                                                         \
    } while (0)

int main(int argc, char **argv)
{
    const long count = number_argument(argc, argv, 1), floor_count = count;

    MEASURE("off", 200 * count, RANKWEAVE_SPAN("off"));
    if (rankweave_enable("out.json.gz") != 0)
        return 1;
    MEASURE("An instant", count, rankweave_instant("instant", NULL, NULL, 0));
    MEASURE("A counter", count, rankweave_counter("counter", (double)i));
    MEASURE("A span with two numbers", count, RANKWEAVE_SPAN("numbers");
            RANKWEAVE_ARGS(rankweave_int("step", i), rankweave_float("loss", 0.5)));
    MEASURE("A span with a number and a text", count, RANKWEAVE_SPAN("arguments");
            RANKWEAVE_ARGS(rankweave_int("step", i), rankweave_string("phase", "train")));
    MEASURE("A span with a run-time name", count, RANKWEAVE_SPAN_NAMED("span", "named"));
    rankweave_set_categories("-debug");
    MEASURE("A span whose category is filtered out", count, RANKWEAVE_SPAN_IN("debug", "hidden"));
    return rankweave_disable();
}
