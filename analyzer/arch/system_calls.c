#include "analyzer/arch/system_calls.h"

#include "analyzer/base/alloc.h"

/* clang-format off */
static const char *const names[] = {
    [424] = "pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register",
    [428] = "open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "pidfd_open",
    [435] = "clone3", "close_range", "openat2", "pidfd_getfd", "faccessat2", "process_madvise",
    [441] = "epoll_pwait2", "mount_setattr", "quotactl_fd", "landlock_create_ruleset",
    [445] = "landlock_add_rule", "landlock_restrict_self", "memfd_secret", "process_mrelease",
    [449] = "futex_waitv", "set_mempolicy_home_node", "cachestat", "fchmodat2", "map_shadow_stack",
    [454] = "futex_wake", "futex_wait", "futex_requeue", "statmount", "listmount",
    [459] = "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal", "setxattrat",
    [464] = "getxattrat", "listxattrat", "removexattrat", "open_tree_attr", "file_getattr",
    [469] = "file_setattr",
};
/* clang-format on */

const char *common_system_call_name(uint64_t number)
{
    return number < ARRAY_LENGTH(names) ? names[number] : NULL;
}
