/* names COUNT OUTPUT: writes a trace of that many spans, each with a name of its own. */
#include <rankweave.h>

#include "timing.h"

int main(int argc, char **argv)
{
    long count = number_argument(argc, argv, 1);
    char name[32];

    if (argc < 3 || rankweave_enable(argv[2]) != 0)
        return 1;
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "request %ld", i);
        RANKWEAVE_SPAN_NAMED("span", name);
    }
    return rankweave_disable();
}
