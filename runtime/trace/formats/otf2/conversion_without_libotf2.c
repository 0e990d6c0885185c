#include "trace/formats/otf2/conversion.h"

#include <stdio.h>

const char *const otf2_problem =
    "this build of rankweave has no OTF2; install libotf2 3 (on Debian, "
    "libopen-trace-format2-dev) and build it again";

bool otf2_import(const char *anchor, bool keeps_times,
                 bool (*take)(struct reader **readers, size_t count, void *context), void *context,
                 char error[ERROR_SIZE])
{
    (void)anchor, (void)keeps_times, (void)take, (void)context;
    snprintf(error, ERROR_SIZE, "%s", otf2_problem);
    return false;
}

bool otf2_export(const char *anchor, struct reader *const *readers, size_t count, uint64_t *size,
                 char error[ERROR_SIZE])
{
    (void)anchor, (void)readers, (void)count;
    *size = 0;
    snprintf(error, ERROR_SIZE, "%s", otf2_problem);
    return false;
}
