#include "sources/sample/unwind.h"

#include "base/compiler.h"
#include "sources/sample/frame_rules.h"

#include <string.h>

/* The operations that compilers, linkers and C libraries use in .eh_frame. */
enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, /* the first of ten kinds of constant */
    OP_CONSTS = 0x11,
    OP_DROP = 0x13,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_BREG0 = 0x70,
    OP_BREGX = 0x92,
    OP_CALL_FRAME_CFA = 0x9c,
    NUMBERED_OPS = 32,
    EXPRESSION_DEPTH_LIMIT = 8
};

struct walk {
    const struct snapshot *snapshot;
    struct trail *trail;
    uint64_t registers[REGISTER_COUNT];
    uint64_t frame_address;
    bool was_interrupted; /* else the frame has made a call */
};

static bool load(const struct walk *walk, uint64_t address, uint64_t *value)
{
    const struct snapshot *snapshot = walk->snapshot;
    uint64_t offset = address - snapshot->registers[REGISTER_STACK];

    if (offset >= snapshot->stack_size || snapshot->stack_size - offset < sizeof *value)
        return false;
    memcpy(value, snapshot->stack + offset, sizeof *value);
    return true;
}

static bool operand_of(const struct walk *walk, const struct operation *step, uint64_t *value)
{
    unsigned code = step->code;

    if (code - OP_LIT0 < NUMBERED_OPS)
        *value = code - OP_LIT0;
    else if (code >= OP_CONST1U && code <= OP_CONSTS)
        *value = step->first;
    else if (code - OP_BREG0 < MIN(NUMBERED_OPS, (unsigned)REGISTER_COUNT))
        *value = walk->registers[code - OP_BREG0] + step->first;
    else if (code == OP_BREGX && step->first < REGISTER_COUNT)
        *value = walk->registers[step->first] + step->second;
    else if (code == OP_CALL_FRAME_CFA)
        *value = walk->frame_address;
    else
        return false;
    return true;
}

static bool combine(unsigned code, uint64_t *left, uint64_t right)
{
    if (code == OP_AND)
        *left &= right;
    else if (code == OP_MINUS)
        *left -= right;
    else if (code == OP_MUL)
        *left *= right;
    else if (code == OP_PLUS)
        *left += right;
    else if (code == OP_SHL)
        *left = right < 64 ? *left << right : 0;
    else if (code == OP_GE)
        *left = (int64_t)*left >= (int64_t)right;
    else
        return false;
    return true;
}

static bool evaluate(const struct walk *walk, const struct frame_rules *rules,
                     const struct rule *rule, uint64_t *result)
{
    const struct operation *step = rules->operations + rule->offset, *end = step + rule->length;
    uint64_t values[EXPRESSION_DEPTH_LIMIT + 1] = {0}, *top = values, operand;

    for (bool is_done = true; step < end; step++) {
        if (operand_of(walk, step, &operand)) {
            if ((is_done = top < values + EXPRESSION_DEPTH_LIMIT))
                *++top = operand;
        } else if (top == values) {
            is_done = false;
        } else if (step->code == OP_DEREF) {
            is_done = load(walk, *top, top);
        } else if (step->code == OP_PLUS_UCONST) {
            *top += step->first;
        } else {
            top--;
            is_done = step->code == OP_DROP || (top > values && combine(step->code, top, top[1]));
        }
        if (!is_done)
            return false;
    }
    *result = *top;
    return top > values;
}

static bool recover(const struct walk *walk, const struct frame_rules *rules,
                    const struct rule *rule, uint64_t *value)
{
    if (LIKELY(rule->kind == RULE_OFFSET))
        return load(walk, walk->frame_address + (uint64_t)rule->offset, value);
    if (rule->kind == RULE_COPY) {
        *value = walk->registers[rule->source];
        return true;
    }
    return evaluate(walk, rules, rule, value) &&
           (rule->kind == RULE_VALUE || load(walk, *value, value));
}

static bool step_by_rules(struct walk *walk, const struct frame_rules *rules)
{
    const struct rule *frame = &rules->frame_address;
    struct trail *trail = walk->trail;
    uint64_t values[REGISTER_COUNT];

    if (frame->kind == RULE_OFFSET)
        walk->frame_address = walk->registers[frame->source] + (uint64_t)frame->offset;
    else if (!evaluate(walk, rules, frame, &walk->frame_address))
        return false;
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->rules[i];

        if (rule->target == rules->return_register && trail->count < COUNT_OF(trail->places))
            trail->places[trail->count++] = walk->frame_address + (uint64_t)rule->offset;
        if (recover(walk, rules, rule, &values[i]))
            continue;
        if (rule->target == rules->return_register)
            return false;
        /* An epilogue has popped it, so it lies below the copy and is back in its register. */
        values[i] = walk->registers[rule->target];
    }
    walk->registers[REGISTER_STACK] = walk->frame_address;
    for (size_t i = 0; i < rules->count; i++)
        walk->registers[rules->rules[i].target] = values[i];
    walk->registers[REGISTER_PC] = walk->registers[rules->return_register] & CODE_ADDRESS_MASK;
    walk->was_interrupted = rules->is_signal;
    return true;
}

static bool return_to(struct walk *walk, uint64_t address, uint64_t stack_pointer)
{
    address &= CODE_ADDRESS_MASK;
    if (!frame_rules_at(address - 1))
        return false;
    walk->registers[REGISTER_PC] = address;
    walk->registers[REGISTER_STACK] = stack_pointer;
    walk->was_interrupted = false;
    return true;
}

/* Stubs, assembly and generated code may have no rules. Such code is often a leaf that has not
 * touched the stack, or else keeps a frame pointer. */
static bool step_by_guess(struct walk *walk)
{
    uint64_t stack = walk->registers[REGISTER_STACK], frame = walk->registers[REGISTER_FRAME];
    uint64_t address = 0;

#if defined(__aarch64__)
    if (walk->was_interrupted && return_to(walk, walk->registers[REGISTER_LINK], stack))
        return true;
#else
    if (walk->was_interrupted && load(walk, stack, &address) && return_to(walk, address, stack + 8))
        return true;
#endif
    return frame >= stack && load(walk, frame + 8, &address) &&
           load(walk, frame, &walk->registers[REGISTER_FRAME]) &&
           return_to(walk, address, frame + 16);
}

#if defined(__aarch64__)
/* The kernel's trampoline has no rules. It is entered with a siginfo_t and a ucontext_t on the
 * stack, and with the frame pointer at a copy of the interrupted frame pointer and link. */
static bool step_over_signal(struct walk *walk)
{
    const uint64_t saved = walk->registers[REGISTER_STACK] + 128 + 184;
    uint64_t registers[REGISTER_COUNT], frame, link;

    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (!load(walk, saved + 8 * i, &registers[i]))
            return false;
    if (!load(walk, walk->registers[REGISTER_FRAME], &frame) ||
        !load(walk, walk->registers[REGISTER_FRAME] + 8, &link) ||
        frame != registers[REGISTER_FRAME] || link != registers[REGISTER_LINK] ||
        registers[REGISTER_STACK] <= walk->registers[REGISTER_FRAME])
        return false;
    memcpy(walk->registers, registers, sizeof registers);
    return walk->was_interrupted = true;
}
#endif

static bool step(struct walk *walk, const struct frame_rules *rules)
{
#if defined(__aarch64__)
    if ((!rules || !rules->is_known || rules->is_signal) && step_over_signal(walk))
        return true;
#endif
    return rules && rules->is_known ? step_by_rules(walk, rules) : step_by_guess(walk);
}

static void follow_trail(const struct snapshot *snapshot, struct trail *trail)
{
    for (size_t i = 0; i < trail->count; i++) {
        uint64_t offset = trail->places[i] - snapshot->registers[REGISTER_STACK];

        if (offset < snapshot->stack_size)
            __builtin_prefetch(snapshot->stack + offset);
    }
    trail->count = 0;
}

static void note_state(const struct walk *walk, struct frame_state *state)
{
    state->stack_pointer = walk->registers[REGISTER_STACK];
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        state->preserved[i] = walk->registers[PRESERVED_AT(i)];
}

size_t unwind(const struct snapshot *snapshot, struct trail *trail, uint64_t *addresses,
              size_t room, bool *is_whole)
{
    return unwind_with_states(snapshot, trail, addresses, NULL, room, is_whole);
}

size_t unwind_with_states(const struct snapshot *snapshot, struct trail *trail, uint64_t *addresses,
                          struct frame_state *states, size_t room, bool *is_whole)
{
    struct walk walk = {.snapshot = snapshot, .trail = trail, .was_interrupted = true};
    size_t count = 0;

    follow_trail(snapshot, trail);
    memcpy(walk.registers, snapshot->registers, sizeof walk.registers);
    *is_whole = false;
    while (count < room && !*is_whole) {
        uint64_t pc = walk.registers[REGISTER_PC], stack = walk.registers[REGISTER_STACK];
        uint64_t address = pc - !walk.was_interrupted;
        const struct frame_rules *rules = frame_rules_at(address);

        if (states)
            note_state(&walk, &states[count]);
        /* A signal's frame has the return address of a call that was never made. */
        addresses[count++] = rules && rules->is_signal ? pc : address;
        *is_whole = rules && rules->is_known && rules->is_outermost;
        if (*is_whole || !step(&walk, rules) ||
            (walk.registers[REGISTER_STACK] <= stack && walk.registers[REGISTER_PC] == pc))
            break;
        *is_whole = !walk.registers[REGISTER_PC];
    }
    trail->reach = MAX(walk.frame_address, walk.registers[REGISTER_STACK]) -
                   snapshot->registers[REGISTER_STACK];
    return count;
}
