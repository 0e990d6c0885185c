#include "spool/reader/code.h"

enum {
    RECENT_TEXT_COUNT = 509
};

const struct image *code_image(const struct code *code, uint64_t location)
{
    uint32_t image = location_image(location);

    return image < code->images.count && code->images.items[image].path ? &code->images.items[image]
                                                                        : NULL;
}

const struct python_place *code_python_place(const struct code *code, uint64_t location)
{
    uint64_t place = location_offset(location);

    return location_image(location) == IMAGE_OF_PYTHON && place < code->python_places.count &&
                   code->python_places.items[place].function
               ? &code->python_places.items[place]
               : NULL;
}

size_t code_stack(const struct code *code, uint32_t stack, uint64_t locations[STACK_DEPTH_LIMIT])
{
    size_t count = 0;

    for (; stack && stack < code->stacks.count && count < STACK_DEPTH_LIMIT; count++) {
        locations[count] = code->stacks.items[stack].location;
        stack = code->stacks.items[stack].caller;
    }
    return count;
}

const char *code_stack_text(struct code *code, uint32_t stack)
{
    if (!code->describe || !stack || stack >= code->stacks.count)
        return "";
    if (!ARRAY_EXTEND(code->recent_texts, RECENT_TEXT_COUNT))
        return NULL;
    struct stack_text *recent = &code->recent_texts.items[stack % RECENT_TEXT_COUNT];
    if (recent->stack != stack || !recent->text) {
        free(recent->text);
        *recent = (struct stack_text){stack, code->describe(code, stack)};
    }
    return recent->text;
}

void code_free(struct code *code)
{
    for (size_t i = 0; i < code->recent_texts.count; i++)
        free(code->recent_texts.items[i].text);
    ARRAY_FREE(code->recent_texts);
    ARRAY_FREE(code->stacks_of_sites);
    for (size_t i = 0; i < code->images.count; i++)
        free(code->images.items[i].path);
    ARRAY_FREE(code->images);
    ARRAY_FREE(code->stacks);
    ARRAY_FREE(code->call_sites);
    for (size_t i = 0; i < code->python_places.count; i++)
        free(code->python_places.items[i].function);
    ARRAY_FREE(code->python_places);
}
