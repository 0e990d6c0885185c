// Exceptions within a region and a task, and one that passes the function that has the region.
#include <cstdio>
#include <memory>
#include <stdexcept>

namespace grid
{
__attribute__((noinline)) void relax(int &caught)
{
    auto shared = std::make_shared<int>(10);

#pragma omp parallel num_threads(4)
    {
        try {
            throw std::runtime_error("in the region");
        } catch (const std::exception &) {
#pragma omp atomic
            caught++;
        }
#pragma omp task firstprivate(shared)
        try {
            throw *shared;
        } catch (int amount) {
#pragma omp atomic
            caught += amount;
        }
    }
    throw shared.use_count();
}
} // namespace grid

int main()
{
    int caught = 0;

    try {
        grid::relax(caught);
    } catch (long) {
        std::printf("%d\n", caught);
    }
}
