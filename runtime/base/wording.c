#include "base/wording.h"

#include <inttypes.h>
#include <stdio.h>

struct text grouped(uint64_t count)
{
    struct text result;
    char digits[24], *at = result.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    *at = '\0';
    return result;
}

struct text counted(uint64_t count, const char *noun)
{
    struct text result;

    snprintf(result.text, sizeof result.text, "%.26s %s%s", grouped(count).text, noun,
             count == 1 ? "" : "s");
    return result;
}

/* In whole numbers, because "%f" would follow the program's locale. */
static struct text measured(uint64_t amount, const char *const units[4])
{
    struct text result;
    uint64_t divisor = 1;
    int unit = 0;

    for (; unit < 3 && amount / divisor >= 1000; unit++)
        divisor *= 1000;
    if (unit)
        snprintf(result.text, sizeof result.text, "%" PRIu64 ".%" PRIu64 " %s", amount / divisor,
                 amount / (divisor / 10) % 10, units[unit]);
    else
        snprintf(result.text, sizeof result.text, "%" PRIu64 " %s", amount, units[0]);
    return result;
}

struct text duration(uint64_t ns)
{
    return measured(ns, (const char *const[]){"ns", "us", "ms", "s"});
}

struct text byte_size(uint64_t bytes)
{
    return measured(bytes, (const char *const[]){"B", "kB", "MB", "GB"});
}

struct text ranks_named(const int32_t *ranks, size_t count)
{
    struct text result;
    int length = snprintf(result.text, sizeof result.text, "rank%s", count == 1 ? "" : "s");

    for (size_t first = 0, last = 0; first < count; first = ++last) {
        char *at = result.text + length;
        size_t room = sizeof result.text - (size_t)length;
        if (room < 64) {
            snprintf(at, room, ", ... (%zu in all)", count);
            break;
        }
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        const char *separator = first ? ", " : " ";
        length += last > first ? snprintf(at, room, "%s%d-%d", separator, ranks[first], ranks[last])
                               : snprintf(at, room, "%s%d", separator, ranks[first]);
    }
    return result;
}
