/* Native code for scenes.py. The kernel's sample says which of these runs, whatever we make of
 * Python's frames. */
#define BURN(rounds)                               \
    for (volatile long i = 0; i < (rounds); i++) { \
    }

void native_left(long rounds)
{
    BURN(rounds)
}

void native_right(long rounds)
{
    BURN(rounds)
}

int native_calling_back(void (*callback)(void))
{
    callback();
    return 0;
}
