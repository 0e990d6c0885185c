/* events COUNT: what each kind of event costs, in ns, first while tracing is off and then on. */
#include <rankweave.h>

#include "timing.h"

#include <stdio.h>

/* The barrier keeps the compiler from testing once, outside the loop, whether tracing is on. */
#define MEASURE(title, count, ...)                                           \
    do {                                                                     \
        double start = seconds();                                            \
        for (long i = 0; i < (count); i++) {                                 \
            __VA_ARGS__;                                                     \
            __asm__ volatile("" : : : "memory");                             \
        }                                                                    \
        printf("%f %s\n", (seconds() - start) / (double)(count)*1e9, title); \
    } while (0)

int main(int argc, char **argv)
{
    long count = number_argument(argc, argv, 1);

    MEASURE("off", 200 * count, RANKWEAVE_SPAN("off"));
    if (rankweave_enable("out.json.gz") != 0)
        return 1;
    MEASURE("A span with a run-time name", count, RANKWEAVE_SPAN_NAMED("span", "named"));
    MEASURE("A span with two arguments", count, RANKWEAVE_SPAN("arguments");
            RANKWEAVE_ARGS(rankweave_int("step", i), rankweave_string("phase", "train")));
    MEASURE("An instant", count, rankweave_instant("instant", NULL, NULL, 0));
    MEASURE("A counter", count, rankweave_counter("counter", (double)i));
    rankweave_set_categories("-debug");
    MEASURE("A span whose category is filtered out", count, RANKWEAVE_SPAN_IN("debug", "hidden"));
    return rankweave_disable();
}
