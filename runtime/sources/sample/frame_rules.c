/* libdw takes microseconds to find a frame's rules, so they are kept in a short form. */
#include "sources/sample/frame_rules.h"

#include "base/compiler.h"
#include "base/map.h"
#include "sources/sample/loaded_files.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHED_ADDRESS_LIMIT = 1 << 16,
    OPERATION_LIMIT = 4 * REGISTER_COUNT
};

struct draft {
    struct rule rules[REGISTER_COUNT];
    struct operation operations[OPERATION_LIMIT];
    size_t rule_count, operation_count;
};

static struct map cache; /* by address: a struct frame_rules that it owns */

static void empty_cache(void)
{
    for (size_t i = 0; i < cache.capacity; i++)
        if (cache.entries[i].used)
            free((void *)(uintptr_t)cache.entries[i].value);
    map_free(&cache);
}

static bool fits_an_offset(uint64_t number)
{
    return (int64_t)number == (int32_t)number;
}

static bool draft_expression(struct draft *draft, struct rule *rule, const Dwarf_Op *steps,
                             size_t count)
{
    if (count > OPERATION_LIMIT - draft->operation_count)
        return false;
    rule->offset = (int32_t)draft->operation_count;
    rule->length = (uint8_t)count;
    for (size_t i = 0; i < count; i++)
        draft->operations[draft->operation_count++] =
            (struct operation){steps[i].atom, steps[i].number, steps[i].number2};
    return true;
}

static bool draft_frame_address(struct draft *draft, Dwarf_Frame *frame, struct rule *rule)
{
    Dwarf_Op *steps;
    size_t count;

    if (libdw.dwarf_frame_cfa(frame, &steps, &count) != 0 || !count)
        return false;
    if (count == 1 && steps->atom == DW_OP_bregx && steps->number < REGISTER_COUNT &&
        fits_an_offset(steps->number2)) {
        *rule = (struct rule){.source = (uint8_t)steps->number, .offset = (int32_t)steps->number2};
        return true;
    }
    rule->kind = RULE_VALUE;
    return draft_expression(draft, rule, steps, count);
}

static bool draft_register(struct draft *draft, uint8_t target, const Dwarf_Op *steps, size_t count)
{
    struct rule *rule = &draft->rules[draft->rule_count++];

    *rule = (struct rule){.target = target};
    if (count == 2 && steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst &&
        fits_an_offset(steps[1].number)) {
        rule->offset = (int32_t)steps[1].number;
        return true;
    }
    if (count == 1 && steps->atom == DW_OP_regx) {
        rule->kind = RULE_COPY;
        rule->source = (uint8_t)steps->number;
        return steps->number < REGISTER_COUNT;
    }
    bool is_value = steps[count - 1].atom == DW_OP_stack_value;
    rule->kind = is_value ? RULE_VALUE : RULE_ADDRESS;
    return draft_expression(draft, rule, steps, count - is_value);
}

static bool draft_all(struct draft *draft, Dwarf_Frame *frame, struct frame_rules *head)
{
    int return_register = libdw.dwarf_frame_info(frame, NULL, NULL, &head->is_signal);

    if (return_register < 0 || return_register >= REGISTER_COUNT ||
        !draft_frame_address(draft, frame, &head->frame_address))
        return false;
    head->return_register = (uint8_t)return_register;
    for (int i = 0; i < REGISTER_COUNT; i++) {
        Dwarf_Op room[3], *steps;
        size_t count;

        if (libdw.dwarf_frame_register(frame, i, room, &steps, &count) != 0)
            return false;
        /* Steps, but none of them, mean that the register is undefined. */
        head->is_outermost |= i == return_register && !count && steps;
        /* The caller's stack pointer is the frame's address, unless a rule says otherwise. */
        bool is_implied = i == REGISTER_STACK && count == 2 &&
                          steps[0].atom == DW_OP_call_frame_cfa &&
                          steps[1].atom == DW_OP_stack_value;
        if (count && !is_implied && !draft_register(draft, (uint8_t)i, steps, count))
            return false;
    }
    return true;
}

static struct frame_rules *shorten(Dwarf_Frame *frame)
{
    static struct draft draft;
    struct frame_rules head = {0};

    draft.rule_count = draft.operation_count = 0;
    head.is_known = frame && draft_all(&draft, frame, &head);
    head.count = (uint8_t)draft.rule_count;
    size_t rules_size = draft.rule_count * sizeof *draft.rules;
    size_t operations_size = draft.operation_count * sizeof *draft.operations;
    struct frame_rules *rules = malloc(sizeof head + rules_size + operations_size);
    if (!rules)
        return NULL;
    *rules = head;
    rules->operations =
        memcpy(mempcpy(rules->rules, draft.rules, rules_size), draft.operations, operations_size);
    return rules;
}

const char *frame_rules_prepare(void)
{
    return libdw_load_apart() ? NULL : "libdw.so.1, of elfutils, cannot be loaded";
}

void frame_rules_refresh(void)
{
    if (loaded_files_refresh())
        empty_cache();
}

const struct frame_rules *frame_rules_at(uint64_t address)
{
    uint64_t *cached = map_find(&cache, address);
    Dwarf_Frame *frame;

    if (LIKELY(cached))
        return (const void *)(uintptr_t)*cached;
    if (!loaded_files_find_frame(address, &frame))
        return NULL;
    struct frame_rules *rules = shorten(frame);
    libdw.release(frame);
    if (cache.count >= CACHED_ADDRESS_LIMIT)
        empty_cache();
    if (!rules || !(cached = map_insert(&cache, address))) {
        free(rules);
        return NULL;
    }
    *cached = (uintptr_t)rules;
    return rules;
}

void frame_rules_free(bool is_forked_child)
{
    if (is_forked_child)
        cache = (struct map){0};
    empty_cache();
    loaded_files_free(is_forked_child);
}
