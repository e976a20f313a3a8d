// A C++ plugin that throws, and that has an operator new of its own.
#include <cstring>
#include <dlfcn.h>
#include <new>
#include <stdexcept>
#include <string>
#include <unwind.h>

#include "workload.h"

static long own_allocations;

void *operator new(size_t size)
{
    own_allocations++;
    if (void *block = malloc(size))
        return block;
    throw std::bad_alloc();
}

void operator delete(void *block) noexcept
{
    free(block);
}

void operator delete(void *block, size_t /*size*/) noexcept
{
    free(block);
}

static NOINLINE void descend_and_throw(int depth)
{
    std::string held(100, 'x');
    KEEP(held.data());
    if (depth == 0)
        throw std::runtime_error(held);
    descend_and_throw(depth - 1);
}

extern "C" long plugin_throw()
{
    FOR_CPU_MS(80)
    {
        try {
            descend_and_throw(10);
        } catch (const std::runtime_error &error) {
            CHECK(strlen(error.what()) == 100);
        }
    }
    Dl_info runtime;
    CHECK(dladdr(reinterpret_cast<void *>(_Unwind_RaiseException), &runtime));
    puts(runtime.dli_fname);
    return own_allocations > 0;
}
