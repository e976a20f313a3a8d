/* What a few bytes of machine code tell without a decoder. May be used in a signal handler. */
#ifndef PROFINJ_UNWIND_RULES_CODE_H
#define PROFINJ_UNWIND_RULES_CODE_H

#include "preload/sys/memory_reader.h"

/* Whether a call can end just before `address`. The target is 0 unless the call is direct. */
bool code_follows_call(struct memory_reader *reader, uintptr_t address, uintptr_t *target);

/* Whether the bytes before an address look like the end of a function. */
bool code_may_start_function(struct memory_reader *reader, uintptr_t address);

/* Whether a function seems to have made a frame before it reaches `address`. */
bool code_makes_frame(struct memory_reader *reader, uintptr_t function, uintptr_t address);

/* Where a call arrives, past the PLT and other jumps through global pointers. */
uintptr_t code_follow_stubs(struct memory_reader *reader, uintptr_t address);

/* Whether the code makes the rt_sigreturn system call. */
bool code_returns_from_signal(struct memory_reader *reader, uintptr_t address);

/* Whether this is the return address that makecontext() plants. */
bool code_ends_context(uintptr_t address);

/* Whether a return address is the one in clone() or clone3() that a thread starts from. */
bool code_ends_thread(struct memory_reader *reader, uintptr_t address);

/* Whether a return address is in the first instructions that the loader or the program runs. */
bool code_is_entry(struct memory_reader *reader, uintptr_t address);

/* A digest of the code around an address, which tells when a JIT compiler has replaced it. */
uint16_t code_checksum(struct memory_reader *reader, uintptr_t address);

#endif
