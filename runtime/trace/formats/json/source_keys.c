/* Takes the top-level keys of a merge's sources back out of its description. */
#include "trace/output/source_keys.h"
#include "trace/formats/json/json_reader.h"
#include "trace/formats/json/scanner.h"

#include <string.h>

/* The comma before that member, or NULL. */
static char *find_source_keys(char *description)
{
    for (char *at = description; *at == '{' || *at == ','; at += 1 + compact_item_length(at + 1))
        if (!strncmp(at, SOURCE_KEYS_MEMBER, strlen(SOURCE_KEYS_MEMBER)))
            return at;
    return NULL;
}

bool json_hand_on_description(const struct json_handler *handler, char *text, size_t size)
{
    char *member = find_source_keys(text);

    if (member) {
        const char *keys = member + strlen(SOURCE_KEYS_MEMBER);
        size_t length = compact_item_length(keys), cut = strlen(SOURCE_KEYS_MEMBER) + length;
        struct json_handler of_keys = {.context = handler->context, .key = handler->key};
        struct json_findings findings;
        enum json_outcome outcome = json_read_text(keys, length, &of_keys, &findings);

        if (outcome == JSON_STOPPED || outcome == JSON_FAILED)
            return false;
        size -= cut;
        memmove(member, member + cut, size - (size_t)(member - text));
        text[size] = '\0';
    }
    return handler->description(handler->context, text, size);
}
