#include "compare/figures.h"

#include <math.h>
#include <stdio.h>

#define LONGEST_NS 0x1p62

double figure_at(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key)) ? number_at(object, key) : (double)NAN;
}

json_t *real_or_null(double figure)
{
    return isfinite(figure) ? json_real(figure) : json_null();
}

json_t *time_or_null(double ns)
{
    return isfinite(ns) ? json_integer(llround(MAX(MIN(ns, LONGEST_NS), -LONGEST_NS)))
                        : json_null();
}

struct text time_text(double ns)
{
    if (!isfinite(ns))
        return (struct text){"-"};
    return ns < 1 ? (struct text){"0"} : duration((uint64_t)MIN(ns, LONGEST_NS));
}

struct text change_text(double ns)
{
    struct text said;

    snprintf(said.text, sizeof said.text, "%s%.100s",
             ns >= 1    ? "+"
             : ns <= -1 ? "-"
                        : "",
             time_text(fabs(ns)).text);
    return said;
}

struct text percent_text(double percent)
{
    struct text said = {"-"};

    if (isfinite(percent))
        snprintf(said.text, sizeof said.text, "%+.*f%%", fabs(percent) < 99.95, percent);
    return said;
}
