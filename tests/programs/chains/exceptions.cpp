/*
 * C++ exceptions are thrown, rethrown and caught, in threads, and do not deepen the call chain.
 * Check: chain_is "^_[eE]xit test main "
 */
#include "check.h"

#include <stdexcept>

namespace
{

struct Guard {
    ~Guard()
    {
        work();
    }
};

NAMED void descend(int depth)
{
    Guard guard;
    if (depth == 0)
        throw std::out_of_range("bottom");
    try {
        descend(depth - 1);
    } catch (const std::logic_error &) {
        throw;
    }
}

void throw_often()
{
    int caught = 0;
    for (int i = 0; i < 100; i++) {
        try {
            descend(i % 5);
        } catch (const std::out_of_range &) {
            caught++;
        }
    }
    CHECK(caught == 100);
}

} // namespace

void test(const char *argument UNUSED)
{
    pthread_t thread = start_thread(throw_often);
    throw_often();
    join(thread);
    _exit(0);
}
