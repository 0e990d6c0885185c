#include "cli/option_values.h"

#include "base/notice.h"
#include "base/numbers.h"
#include "trace/labels/layout.h"

#include <string.h>

const char *parse_time(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1}, {"us", 1e3},   {"ms", 1e6},  {"s", 1e9},
                 {"", 1e9}, {"min", 6e10}, {"h", 3.6e12}};
    double number;
    const char *unit = read_decimal(text, &number);

    for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) == 0 && number * units[i].ns < 0x1p59) {
            *ns = (int64_t)(number * units[i].ns + 0.5);
            return NULL;
        }
    }
    return "use a number with ns, us, ms, s, min or h; a bare number is seconds";
}

const char *parse_end_time(const char *text, int64_t *ns)
{
    return parse_time(text, ns) ?: *ns ? NULL : "nothing is before 0";
}

const char *read_rank(const char *text, int32_t *rank)
{
    char *rest;
    long number = isdigit((unsigned char)*text) ? strtol(text, &rest, 10) : RANK_LIMIT;

    *rank = (int32_t)MIN(number, RANK_LIMIT);
    return number < RANK_LIMIT ? rest : NULL;
}

const char *parse_ranks(const char *text, struct selection *selection)
{
    do {
        struct rank_range range;
        text = read_rank(text + strspn(text, " "), &range.first);
        range.last = range.first;
        if (text && *text == '-')
            text = read_rank(text + 1, &range.last);
        if (!text || (*text && *text != ',') || range.last < range.first)
            return "use ranks and rising ranges, such as 0,8-15";
        if (!ARRAY_PUSH(selection->ranks, range))
            return OUT_OF_MEMORY;
    } while (*text++);
    return NULL;
}

const char *layout_problem(const char *text)
{
    static char problem[256];
    struct layout layout;

    return layout_parse(text, &layout, problem, sizeof problem) ? NULL : problem;
}
