#include "analysis/timelines/regions.h"

#include "base/files.h"
#include "base/hash.h"

#include <stdio.h>
#include <string.h>

enum {
    CALL_TEXT_SIZE = 256
};

enum letter_kind {
    LETTER_NAME,
    LETTER_NUMBER
};

struct name_letter {
    uint64_t scope;
    uint32_t region, kind;
    char name[];
};

struct number_letter {
    uint32_t region, shared_number;
};

struct numbering {
    struct mail *mail;
    struct regions *own, *shared;
};

static uint32_t add(struct regions *regions, uint64_t scope, const char *name,
                    enum region_kind kind)
{
    const struct string_entry *entry = ARRAY_RESERVE(regions->kinds, regions->kinds.count + 1)
                                           ? string_table_add(&regions->names, scope, name)
                                           : NULL;

    if (!entry)
        return NO_REGION;
    regions->kinds.items[entry->number] = (uint8_t)kind;
    regions->kinds.count = regions->names.entries.count;
    return entry->number;
}

uint32_t regions_add(struct regions *regions, const char *name, enum region_kind kind)
{
    return add(regions, kind, name, kind);
}

uint32_t regions_add_shortened(struct regions *regions, const char *name, const char *full_name)
{
    return add(regions, hash_add_bytes(0, full_name, strlen(full_name)), name, REGION_WORK);
}

static void describe_call(const struct site *call, char text[CALL_TEXT_SIZE])
{
    if (*call->file)
        snprintf(text, CALL_TEXT_SIZE, "%.100s (%.100s:%u)", site_name(call),
                 path_file_name(call->file), call->line);
    else if (*call->function)
        snprintf(text, CALL_TEXT_SIZE, "%.100s (%.120s)", site_name(call), call->function);
    else
        snprintf(text, CALL_TEXT_SIZE, "%.100s", site_name(call));
}

uint32_t regions_add_gap(struct regions *regions, struct gap gap)
{
    const struct site *before = gap.before, *after = gap.after;
    char start[CALL_TEXT_SIZE] = "the start", end[CALL_TEXT_SIZE] = "the end";
    char name[3 * CALL_TEXT_SIZE + 32];
    bool is_in_one_function = before && after && *before->file && *after->file &&
                              *before->function && strcmp(before->function, after->function) == 0;

    if (before)
        describe_call(before, start);
    if (after)
        describe_call(after, end);
    if (gap.among)
        snprintf(name, sizeof name, "between %s and %s, among the calls in %.200s", start, end,
                 gap.among->function);
    else
        snprintf(name, sizeof name, "between %s and %s%s%.200s", start, end,
                 is_in_one_function ? " in " : "", is_in_one_function ? before->function : "");
    return regions_add(regions, name, REGION_WORK);
}

bool region_is_gap(const char *name)
{
    return strncmp(name, "between ", strlen("between ")) == 0;
}

static void take_name(void *context, const struct letter *letter)
{
    const struct numbering *numbering = context;
    const struct name_letter *named = letter->data;
    uint32_t number = add(numbering->shared, named->scope, named->name, named->kind);

    if (mail_check(numbering->mail, number != NO_REGION))
        MAIL_SEND(numbering->mail, letter->sender, LETTER_NUMBER, struct number_letter,
                  named->region, number);
}

static void take_number(void *context, const struct letter *letter)
{
    const struct numbering *numbering = context;
    const struct number_letter *numbered = letter->data;

    numbering->own->shared_numbers[numbered->region] = numbered->shared_number;
}

bool regions_share(struct regions *regions, struct mail *mail, struct regions *shared)
{
    static letter_handler *const handlers[] = {
        [LETTER_NAME] = take_name, [LETTER_NUMBER] = take_number};

    regions->shared_numbers = calloc(regions->kinds.count + 1, sizeof(uint32_t));
    mail_check(mail, regions->shared_numbers);
    for (uint32_t i = 0; i < regions->kinds.count; i++) {
        const struct string_entry *entry = regions->names.entries.items[i];
        struct name_letter head = {entry->scope, i, regions->kinds.items[i]};

        mail_send_joined(mail, 0, LETTER_NAME, &head, sizeof head, entry->text,
                         strlen(entry->text) + 1);
    }
    mail_deliver_all(mail, handlers, &(struct numbering){mail, regions, shared});
    int64_t count = (int64_t)shared->kinds.count;
    bool is_shared = mail_maximum(mail, &count, 1);

    regions->shared_count = (size_t)count;
    return is_shared;
}

void regions_free(struct regions *regions)
{
    string_table_free(&regions->names);
    ARRAY_FREE(regions->kinds);
    free(regions->shared_numbers);
}
