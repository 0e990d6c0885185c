/* The syntax of a layout spec: [FRAMEWORK:]KEY=VALUE,... */
#include "trace/labels/layout.h"

#include "trace/labels/layout_rules.h"

#include <string.h>

enum {
    LONGEST_QUOTE = 40
};

/* A piece of the spec, without surrounding spaces. */
struct token {
    const char *start;
    size_t length;
};

/* The arguments of "%.*s". A long token is cut to leave room for the rest of the message. */
#define QUOTE(token) \
    (int)((token).length < LONGEST_QUOTE ? (token).length : LONGEST_QUOTE), (token).start

/* Not <ctype.h>, here or below: the traced program chooses the locale. */
static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static struct token trimmed(const char *start, size_t length)
{
    for (; length > 0 && is_space(*start); length--)
        start++;
    while (length > 0 && is_space(start[length - 1]))
        length--;
    return (struct token){start, length};
}

static struct token token_of(const char *text)
{
    return trimmed(text, strlen(text));
}

/* Moves the text before the first separator from `rest` to `head`. If there is no separator,
 * `head` is all of `rest` and the result is false. */
static bool cut(struct token *rest, char separator, struct token *head)
{
    const char *found = memchr(rest->start, separator, rest->length);
    if (!found) {
        *head = *rest;
        return false;
    }
    size_t before = (size_t)(found - rest->start);
    *head = trimmed(rest->start, before);
    *rest = trimmed(found + 1, rest->length - before - 1);
    return true;
}

static bool token_is(struct token token, const char *lower_case)
{
    if (token.length != strlen(lower_case))
        return false;
    for (size_t i = 0; i < token.length; i++) {
        char c = token.start[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != lower_case[i])
            return false;
    }
    return true;
}

/* One of the framework's keys below `end`, or LAYOUT_KEY_COUNT. */
static enum layout_key find_key(const struct layout *layout, struct token name, enum layout_key end)
{
    for (enum layout_key key = 0; key < end; key++) {
        if ((layout_rules[layout->framework].keys & (1u << key)) &&
            token_is(name, layout_key_names[key]))
            return key;
    }
    return LAYOUT_KEY_COUNT;
}

static bool list_keys(const struct layout *layout, enum layout_key end, struct layout_error *error)
{
    const struct layout_rules *rules = &layout_rules[layout->framework];
    layout_refuse(error, "; %s takes", rules->name);
    const char *separator = " ";
    for (enum layout_key key = 0; key < end; key++) {
        if (rules->keys & (1u << key)) {
            layout_refuse(error, "%s%s", separator, layout_key_names[key]);
            separator = ", ";
        }
    }
    return false;
}

static bool parse_framework(struct token name, struct layout *layout, struct layout_error *error)
{
    for (enum layout_framework each = LAYOUT_PLAIN + 1; each < LAYOUT_FRAMEWORK_COUNT; each++) {
        if (token_is(name, layout_rules[each].name)) {
            layout->framework = each;
            return true;
        }
    }
    layout_refuse(error, "unknown framework \"%.*s\"; the frameworks are", QUOTE(name));
    for (enum layout_framework each = LAYOUT_PLAIN + 1; each < LAYOUT_FRAMEWORK_COUNT; each++)
        layout_refuse(error, "%s %s", each == LAYOUT_PLAIN + 1 ? "" : ",", layout_rules[each].name);
    return false;
}

static bool parse_size(const char *key, struct token text, int32_t *size,
                       struct layout_error *error)
{
    bool negative = text.length > 1 && text.start[0] == '-';
    int64_t value = 0;
    for (size_t i = negative ? 1 : 0; i < text.length; i++) {
        if (text.start[i] < '0' || text.start[i] > '9')
            return layout_refuse(error, "%s=%.*s: a size must be a whole number", key, QUOTE(text));
        if (value <= INT32_MAX)
            value = value * 10 + (text.start[i] - '0');
    }
    if (negative || value == 0)
        return layout_refuse(error, "%s=%.*s: a size must be at least 1", key, QUOTE(text));
    if (value > INT32_MAX)
        return layout_refuse(error, "%s=%.*s: a size must be at most %d", key, QUOTE(text),
                             INT32_MAX);
    *size = (int32_t)value;
    return true;
}

static bool parse_order(struct token text, struct layout *layout, struct layout_error *error)
{
    const enum layout_key end_of_axes = (enum layout_key)AXIS_COUNT;
    unsigned seen = 0;
    for (bool more = true; more;) {
        struct token name;
        more = cut(&text, '-', &name);
        enum layout_key axis = find_key(layout, name, end_of_axes);
        if (axis == LAYOUT_KEY_COUNT) {
            layout_refuse(error, "unknown axis \"%.*s\" in order", QUOTE(name));
            return list_keys(layout, end_of_axes, error);
        }
        if (seen & (1u << axis))
            return layout_refuse(error, "order lists %s twice", layout_key_names[axis]);
        seen |= 1u << axis;
        layout->order[layout->order_length++] = axis;
    }
    return true;
}

static bool parse_item(struct token item, struct layout *layout, struct layout_error *error)
{
    if (item.length == 0)
        return layout_refuse(error, "empty item: each comma must stand between two KEY=SIZE items");
    struct token name, value = item;
    if (!cut(&value, '=', &name))
        return layout_refuse(error, "\"%.*s\" is not KEY=SIZE, as in tp=2,dp=4 or megatron:tp=2",
                             QUOTE(item));

    enum layout_key key = find_key(layout, name, LAYOUT_KEY_COUNT);
    if (key == LAYOUT_KEY_COUNT) {
        layout_refuse(error, "unknown key \"%.*s\"", QUOTE(name));
        return list_keys(layout, LAYOUT_KEY_COUNT, error);
    }
    if (layout->given[key])
        return layout_refuse(error, "%s is given twice", layout_key_names[key]);
    if (value.length == 0)
        return layout_refuse(error, "%s has no value", layout_key_names[key]);

    if (key == LAYOUT_ORDER) {
        layout->given[key] = 1;
        return parse_order(value, layout, error);
    }
    if (layout->framework == LAYOUT_PLAIN)
        layout->order[layout->order_length++] = key;
    return parse_size(layout_key_names[key], value, &layout->given[key], error);
}

bool layout_parse(const char *spec, struct layout *layout, char *error, size_t error_size)
{
    struct layout_error message = {.text = error, .size = error_size};
    *layout = (struct layout){.framework = LAYOUT_PLAIN};

    struct token rest = token_of(spec ? spec : ""), head;
    if (cut(&rest, ':', &head) && !parse_framework(head, layout, &message))
        return false;
    if (rest.length == 0)
        return layout_refuse(&message, "no sizes are given, as in tp=2,dp=4 or megatron:tp=2");
    for (bool more = true; more;) {
        more = cut(&rest, ',', &head);
        if (!parse_item(head, layout, &message))
            return false;
    }
    if (layout->order_length == 0 &&
        !parse_order(token_of(layout_rules[layout->framework].order), layout, &message))
        return false;
    return layout_check_sizes(layout, &message);
}
