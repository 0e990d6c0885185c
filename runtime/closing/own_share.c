#include "closing/own_share.h"

#include <unistd.h>

bool own_share_open(struct own_share *share, const struct excerpt *excerpt)
{
    char error[ERROR_SIZE];
    bool is_cut_short;

    if (!excerpt->is_written || lseek(excerpt->fd, 0, SEEK_END) == 0)
        return excerpt->is_written;
    return formats[FORMAT_NATIVE].open(excerpt->fd, (struct portion){0}, &share->format_state,
                                       &share->readers, &is_cut_short, error);
}

void own_share_close(struct own_share *share)
{
    for (size_t i = 0; i < share->readers.count; i++)
        if (share->readers.items[i])
            share->readers.items[i]->close(share->readers.items[i]);
    ARRAY_FREE(share->readers);
    formats[FORMAT_NATIVE].close(share->format_state);
    share->format_state = NULL;
}
