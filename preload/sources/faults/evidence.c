#include "preload/sources/faults/evidence.h"

#include <sys/mman.h>

#include "preload/sys/memory_reader.h"
#include "preload/sys/syscall.h"
#include "preload/unwind/analysis/decoder.h"

/* Headers before Linux 5.14 lack these two. */
enum {
    ADVICE_POPULATE_READ = 22,
    ADVICE_POPULATE_WRITE = 23,
};

static enum fault_evidence evidence_of_call(const struct finished_syscall *call)
{
    /* One transfer is under 2 GB, so a larger result is an address. */
    bool moved_page = call->result >= MIN_PAGE_BYTES && call->result <= INT32_MAX;
    switch (call->number) {
    case SYS_read:
    case SYS_pread64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_getrandom:
    case SYS_getdents64:
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
    case SYSCALL_UNKNOWN:
        if (moved_page)
            return EVIDENCE_CALL;
        return call->result > 0 ? EVIDENCE_WEAK_CALL : EVIDENCE_NONE;
    case SYS_write:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_vmsplice:
        return moved_page ? EVIDENCE_WEAK_CALL : EVIDENCE_NONE;
    case SYS_recvmmsg:
    case SYS_io_submit:
    case SYS_ioctl:
        return EVIDENCE_WEAK_CALL;
    case SYS_mmap:
        return call->arguments[3] & (MAP_POPULATE | MAP_LOCKED) ? EVIDENCE_CALL : EVIDENCE_NONE;
    case SYS_madvise:
        return call->arguments[2] == ADVICE_POPULATE_READ ||
                       call->arguments[2] == ADVICE_POPULATE_WRITE
                   ? EVIDENCE_CALL
                   : EVIDENCE_NONE;
    case SYS_mlock:
    case SYS_mlock2:
    case SYS_mlockall:
        return EVIDENCE_CALL;
    default:
        return EVIDENCE_NONE;
    }
}

bool fault_is_ruled_out(const struct interrupt *tick)
{
    if (!private_library_use(&decoder_library))
        return false;
    struct memory_reader reader;
    struct operation operation;
    memory_reader_init(&reader);
    decoder_decode(&reader, arch_context_pc(tick->context), &operation);
    return operation.is_register_only;
}

enum fault_evidence fault_evidence_of(const struct interrupt *tick)
{
    if (!tick->in_kernel)
        return EVIDENCE_NONE;
    if (!arch_context_in_syscall(tick->context))
        return EVIDENCE_TRAP;
    struct memory_reader reader;
    memory_reader_init(&reader);
    struct code_window code = {.address = arch_context_pc(tick->context)};
    memory_reader_copy(&reader, code.address - ARCH_CODE_BEFORE, ARCH_CODE_BEFORE, code.bytes);
    struct finished_syscall call;
    if (!arch_finished_syscall(tick->context, &code, &call) || call.result < 0)
        return EVIDENCE_NONE;
    return evidence_of_call(&call);
}
