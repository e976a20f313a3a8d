/* A stack deeper than a window, of functions with long names, whose time goes to libc. */
#include <cstring>

static char buffer[1 << 20];

__attribute__((noinline)) static void clear()
{
    for (int i = 0; i < 8000; i++) {
        memset(buffer, i, sizeof(buffer)); /* library line */
        asm volatile("" : : "r"(buffer) : "memory");
    }
}

namespace a_namespace_with_a_name_that_is_long_enough_to_fill_most_of_a_column
{
namespace and_another_one_inside_it_that_leaves_no_room_for_the_function_itself
{

template <int depth> __attribute__((noinline)) void level()
{
    level<depth - 1>(); /* level line */
    asm volatile("");
}

template <> __attribute__((noinline)) void level<0>()
{
    clear();
    asm volatile("");
}

} // namespace and_another_one_inside_it_that_leaves_no_room_for_the_function_itself
} // namespace a_namespace_with_a_name_that_is_long_enough_to_fill_most_of_a_column

int main()
{
    using namespace a_namespace_with_a_name_that_is_long_enough_to_fill_most_of_a_column;
    and_another_one_inside_it_that_leaves_no_room_for_the_function_itself::level<60>();
    return 0;
}
