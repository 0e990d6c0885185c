#include "trace/json_text/json_numbers.h"

enum {
    REST_DIGITS = 9,
    REST_UNIT = 1000000000,
    EXPONENT_LIMIT = 1 << 28 /* more than a value can have digits */
};

struct decimal {
    bool is_negative;
    const char *whole, *fraction;
    ptrdiff_t whole_digits, fraction_digits, exponent;
};

const char *read_any_integer(const char *at, int64_t *integer)
{
    bool is_negative = *at == '-';
    const char *first = at += is_negative;
    uint64_t value = add_digits(&at, 0);

    if (at == first || at - first > 19 || value > (uint64_t)INT64_MAX + is_negative ||
        (*first == '0' && (at - first > 1 || is_negative)))
        return NULL;
    *integer = (int64_t)(is_negative ? -value : value);
    return at;
}

static const char *skip_digits(const char *at)
{
    while (is_digit(*at))
        at++;
    return at;
}

/* Also takes "+1", ".5" and "5.". */
static const char *split(const char *at, struct decimal *number)
{
    *number = (struct decimal){.is_negative = *at == '-', .whole = at + (*at == '-' || *at == '+')};
    at = skip_digits(number->whole);
    number->whole_digits = at - number->whole;
    number->fraction = at + (*at == '.');
    at = skip_digits(number->fraction);
    number->fraction_digits = at - number->fraction;
    if (!number->whole_digits && !number->fraction_digits)
        return NULL;
    if (*at != 'e' && *at != 'E')
        return at;
    bool is_small = at[1] == '-';

    at += 1 + (is_small || at[1] == '+');
    if (!is_digit(*at))
        return NULL;
    for (; is_digit(*at); at++)
        number->exponent = MIN(number->exponent * 10 + (*at - '0'), EXPONENT_LIMIT);
    number->exponent *= is_small ? -1 : 1;
    return at;
}

/* Counted from the first one that is written; zeros surround them. */
static int digit_at(const struct decimal *number, ptrdiff_t index)
{
    if (index < 0 || index >= number->whole_digits + number->fraction_digits)
        return 0;
    return index < number->whole_digits ? number->whole[index] - '0'
                                        : number->fraction[index - number->whole_digits] - '0';
}

/* -1 if the number is 0. */
static ptrdiff_t first_significant(const struct decimal *number)
{
    for (ptrdiff_t i = 0; i < number->whole_digits + number->fraction_digits; i++)
        if (digit_at(number, i))
            return i;
    return -1;
}

bool is_finite_json_number(const char *at, const char *end)
{
    static const char overflow[] = "179769313486231580793"; /* times 10^288 */
    struct decimal number;

    if (split(at, &number) != end || *at == '+' || !number.whole_digits ||
        (*number.whole == '0' && number.whole_digits > 1) ||
        (number.whole[number.whole_digits] == '.' && !number.fraction_digits))
        return false;
    ptrdiff_t first = first_significant(&number);
    ptrdiff_t magnitude = number.whole_digits + number.exponent - first;
    if (first < 0 || magnitude != 309)
        return first < 0 || magnitude < 309;
    for (ptrdiff_t i = 0; overflow[i]; i++)
        if (digit_at(&number, first + i) != overflow[i] - '0')
            return digit_at(&number, first + i) < overflow[i] - '0';
    return false;
}

const char *read_microseconds(const char *at, struct exact_time *time)
{
    struct decimal number;
    uint64_t ns = 0;
    int32_t rest = 0;

    if (!(at = split(at, &number)))
        return NULL;
    ptrdiff_t first = first_significant(&number), point = number.whole_digits + number.exponent + 3;
    if (first >= 0 && point - first > 19)
        return NULL;
    for (ptrdiff_t i = first; first >= 0 && i < point; i++)
        ns = ns * 10 + (uint64_t)digit_at(&number, i);
    for (ptrdiff_t i = point; i < point + REST_DIGITS; i++)
        rest = rest * 10 + digit_at(&number, i);
    if (ns >= JSON_TIME_LIMIT_NS)
        return NULL;
    *time = (struct exact_time){(int64_t)ns, rest};
    if (number.is_negative)
        *time = (struct exact_time){-(int64_t)ns - (rest > 0), rest ? REST_UNIT - rest : 0};
    return at;
}

int64_t rounded_sum_ns(struct exact_time a, struct exact_time b)
{
    return a.ns + b.ns + ((int64_t)a.rest + b.rest + REST_UNIT / 2) / REST_UNIT;
}
