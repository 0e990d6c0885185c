#include "trace/symbols/image_file.h"

bool image_file_guard(void (*work)(void *context), void *context)
{
    work(context);
    return true;
}

struct image_file *image_file_open(const struct image *image, const char **problem)
{
    (void)image;
    *problem = NULL;
    return NULL;
}

void image_file_look_up(struct image_file *file, uint64_t offset, frame_taker *take, void *context)
{
    (void)file, (void)offset, (void)take, (void)context;
}

uint64_t image_file_function_start(struct image_file *file, uint64_t offset)
{
    (void)file, (void)offset;
    return 0;
}

void image_file_close(struct image_file *file)
{
    (void)file;
}
