#include "sources/sample/python_stack.h"

#include "cpython/files.h"
#include "record/images.h"
#include "sources/sample/python_codes.h"

enum {
    /* A smaller loop only starts a chain of tail calls, and its registers never move on. */
    LEAST_EVALUATOR_SIZE = 16 << 10
};

struct witness {
    uint64_t code_start, instruction;
};

static bool is_evaluator(const struct plan *plan, uint64_t location)
{
    return location - plan->evaluator < plan->evaluator_size;
}

bool python_stack_shows_python(const struct plan *plan, const struct unwound_sample *sample)
{
    for (size_t i = 0; i < sample->count; i++)
        if (is_evaluator(plan, sample->locations[i]))
            return true;
    return false;
}

/* What an evaluation loop's registers point to, if that is one code object alone. A register
 * mostly points just past the instruction. */
static struct witness witness_in(const struct plan *plan, const struct unwound_sample *sample,
                                 size_t frame)
{
    const struct cpython *python = &plan->python;
    uint64_t start = 0, instruction = 0;

    for (size_t i = 0; plan->evaluator_size >= LEAST_EVALUATOR_SIZE && i < PRESERVED_COUNT; i++) {
        uint64_t address = sample->states[frame].preserved[i] - CPYTHON_INSTRUCTION_SIZE;
        const struct known_code *code = python_codes_holding(python, address, sample->time_ns);

        if (!code)
            continue;
        if (start && start != known_code_head(code)->start)
            return (struct witness){0};
        start = known_code_head(code)->start;
        instruction = MAX(instruction, address);
    }
    return (struct witness){start, instruction};
}

static uint64_t locate_witness(const struct plan *plan, struct witness witness, uint64_t time_ns)
{
    struct known_code *code =
        witness.code_start ? python_codes_holding(&plan->python, witness.instruction, time_ns)
                           : NULL;

    cpython_forget_pages(&plan->python);
    return code && !known_code_is_our_wrapper(code)
               ? known_code_locate(&plan->python, code, witness.instruction)
               : LOCATION_UNKNOWN;
}

/* The innermost call of the loop must be the glimpse's, unless it is just starting or ending, and
 * must not be running something else. */
static bool bears_out(const struct plan *plan, const struct unwound_sample *sample,
                      const struct glimpse *glimpse, uint64_t anchor)
{
    for (size_t i = 0; i + 1 < sample->count && sample->states[i].stack_pointer <= anchor; i++) {
        if (!is_evaluator(plan, sample->locations[i]))
            continue;
        if (sample->states[i + 1].stack_pointer > anchor) {
            uint64_t start = witness_in(plan, sample, i).code_start;

            return !start || start == glimpse->code_start;
        }
        if (i)
            return false;
    }
    return true;
}

static size_t stack_from_glimpse(const struct plan *plan, const struct anchored_frame *frames,
                                 size_t count, struct unwound_sample *sample, uint64_t *stack,
                                 size_t room)
{
    uint64_t bottoms[SAMPLE_DEPTH_LIMIT];

    for (size_t i = 0; i < sample->count; i++)
        bottoms[i] = sample->states[i].stack_pointer;
    size_t depth =
        mixed_stack_make(&(struct native_stack){sample->locations, bottoms, sample->count,
                                                location_image(plan->evaluator)},
                         frames, count, stack, room);
    if (depth)
        sample->is_whole = depth < room && count < SAMPLE_DEPTH_LIMIT;
    return depth;
}

static uint64_t frame_size(const struct unwound_sample *sample, size_t frame)
{
    return frame + 1 < sample->count
               ? sample->states[frame + 1].stack_pointer - sample->states[frame].stack_pointer
               : 0;
}

static size_t stack_from_witnesses(const struct plan *plan, struct unwound_sample *sample,
                                   uint64_t *stack, size_t room)
{
    bool is_only_interpreter = python_file_is_interpreter(images_file_name(plan->evaluator));
    uint64_t loop_frame_size = 0;
    size_t depth = 0, i = 0;
    bool has_any = false;

    for (size_t frame = 0; frame < sample->count; frame++)
        if (is_evaluator(plan, sample->locations[frame]))
            loop_frame_size = MAX(loop_frame_size, frame_size(sample, frame));
    for (; i < sample->count && depth + 2 <= room; i++) {
        uint64_t location = sample->locations[i];

        if (is_evaluator(plan, location)) {
            stack[depth] = locate_witness(plan, witness_in(plan, sample, i), sample->time_ns);
            has_any |= stack[depth] != LOCATION_UNKNOWN;
            depth += stack[depth] != LOCATION_UNKNOWN;
            stack[depth++] = plan->evaluator;
        } else if (!is_only_interpreter ||
                   location_image(location) != location_image(plan->evaluator) ||
                   /* The compiler moves the loop's rarer parts elsewhere. */
                   (loop_frame_size && frame_size(sample, i) == loop_frame_size)) {
            stack[depth++] = location;
        }
    }
    sample->is_whole &= !has_any || i == sample->count;
    return has_any ? depth : 0;
}

size_t python_stack_make(const struct plan *plan, struct glimpses *glimpses,
                         struct unwound_sample *sample, uint64_t *stack, size_t room)
{
    const struct glimpse *glimpse = glimpses_take(glimpses, sample->position);
    const struct anchored_frame *frames = glimpse ? &glimpses->frames.items[glimpse->first] : NULL;
    size_t depth = frames && bears_out(plan, sample, glimpse, frames->anchor)
                       ? stack_from_glimpse(plan, frames, glimpse->count, sample, stack, room)
                       : 0;

    return depth ?: stack_from_witnesses(plan, sample, stack, room);
}
