/*
 * SBCL 2.2.9 on x86-64. Lisp code is native code with frame pointers, in the Lisp heap. Its names
 * are read from there with checked reads: the runtime's own lookups abort if they meet a
 * collection.
 */
#ifndef PROFINJ_LANGUAGES_SBCL_SBCL_H
#define PROFINJ_LANGUAGES_SBCL_SBCL_H

#include "preload/thread/interpreter.h"
#include "preload/unwind/rules/rule.h"

/* The runtime's variables, which it sets when it loads its core. */
struct sbcl {
    struct address_range runtime;
    const volatile uintptr_t *text_start, *text_end;
    const volatile uintptr_t *core_text_end; /* code below this is never moved or freed */
    const volatile uintptr_t *static_end;
    const volatile uintptr_t *fixed_start, *fixed_end;
    const volatile uintptr_t *dynamic_start, *dynamic_size;
    const volatile uintptr_t *routines_start, *routines_end;
    const volatile uintptr_t *packages;
    const volatile int *collections;
};

extern HIDDEN struct sbcl sbcl;

/* pop [rbp + 8] */
static const uint8_t sbcl_function_entry[] = {0x8f, 0x45, 0x08};

/* The only code in the static space is the entry of each callback from C. It follows the C ABI. */
static inline bool sbcl_is_callback(uintptr_t address)
{
    const uintptr_t static_start = 0x50000000;
    return address >= static_start && address < *sbcl.static_end;
}

/* Fixed-size objects, such as function definitions, hold only jumps to other code. */
static inline bool sbcl_is_trampoline(uintptr_t address)
{
    return address >= *sbcl.fixed_start && address < *sbcl.fixed_end;
}

static inline bool sbcl_is_assembler_routine(uintptr_t address)
{
    return address >= *sbcl.routines_start && address < *sbcl.routines_end;
}

static inline bool sbcl_is_lisp_code(uintptr_t address)
{
    return (address >= *sbcl.text_start && address < *sbcl.text_end) ||
           (*sbcl.dynamic_start && address - *sbcl.dynamic_start < *sbcl.dynamic_size) ||
           sbcl_is_trampoline(address);
}

enum {
    SBCL_MAX_TEXT = 1024
};

struct sbcl_text {
    size_t length;
    uint8_t bytes[SBCL_MAX_TEXT];
};

/* Appends the name and source file of the function at an address. False if they cannot be read. */
bool sbcl_describe(struct memory_reader *reader, uintptr_t address, struct sbcl_text *name,
                   struct sbcl_text *file);

/* See unwind_runtime_rule. */
bool sbcl_frame_rule(struct memory_reader *reader, const struct unwind_registers *frame,
                     struct rule *rule);

#endif
