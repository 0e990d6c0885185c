// Spends 50 ms of CPU time under a name like those in PyTorch's gloo.
#include <ctime>

namespace gloo
{
void spin()
{
    for (std::clock_t end = std::clock() + CLOCKS_PER_SEC / 20; std::clock() < end;)
        for (volatile int i = 0; i < 100000; i = i + 1) {
        }
}
} // namespace gloo

extern "C" void communicate()
{
    gloo::spin();
}
