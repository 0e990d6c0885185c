/* random_notes TRACE: records instants, counters and spans whose arguments lie on both sides of
 * every limit of the quick path. It prints each as JSON, as the trace should have it. */
#include "../support/seeded.h"

#include <rankweave.h>

#include <stdio.h>
#include <string.h>

enum {
    NOTES = 6000,
    MOST_ARGUMENTS = 6,
    LONGEST_TEXT = 48
};

static const char *random_text(char text[LONGEST_TEXT + 1], char first)
{
    size_t length =
        (size_t)(random_below(2) ? 1 + random_below(8) : LONGEST_TEXT - random_below(12));

    memset(text, 'a' + (int)random_below(26), length);
    text[0] = first;
    text[length] = '\0';
    return text;
}

static rankweave_arg random_argument(const char *key, int64_t types, char text[LONGEST_TEXT + 1])
{
    int64_t number = random_below(2000000) - 1000000;

    printf("\"%s\":", key);
    switch (random_below(types)) {
    case 0:
        printf("%lld", (long long)number);
        return rankweave_int(key, number);
    case 1:
        printf("%.3f", (double)number / 8);
        return rankweave_float(key, (double)number / 8);
    case 2:
        printf("\"%s\"", random_text(text, 'v'));
        return rankweave_string(key, text);
    default:
        printf(number > 0 ? "true" : "false");
        return rankweave_bool(key, number > 0);
    }
}

static void record_note(void)
{
    char keys[MOST_ARGUMENTS][LONGEST_TEXT + 1], texts[MOST_ARGUMENTS][LONGEST_TEXT + 1], name[16];
    char phase = "iCX"[random_below(3)];
    size_t count = (size_t)random_below(MOST_ARGUMENTS) + (phase == 'C');
    rankweave_arg args[MOST_ARGUMENTS];

    /* The one buffer holds many names in turn. */
    snprintf(name, sizeof name, "%c%d", phase, (int)random_below(20));
    printf("[\"%s\",{", name);
    for (size_t i = 0; i < count; i++) {
        printf(i ? "," : "");
        args[i] =
            random_argument(random_text(keys[i], (char)('A' + i)), phase == 'C' ? 2 : 4, texts[i]);
    }
    puts("}]");
    if (phase == 'i') {
        rankweave_instant(name, NULL, args, count);
    } else if (phase == 'C') {
        rankweave_counters(name, NULL, args, count);
    } else {
        rankweave_begin_named(name, NULL);
        rankweave_span_args(args, count);
        rankweave_end();
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || rankweave_enable(argv[1]))
        return 1;
    random_seed(1);
    for (int i = 0; i < NOTES; i++)
        record_note();
    return rankweave_disable();
}
