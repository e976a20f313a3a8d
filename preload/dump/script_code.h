/*
 * The interpreted functions that the dump describes in DUMP_SCRIPT_CODE records. An interpreter
 * knows each by a key of its choice, such as the address of its code object. Lock-free: may be used
 * anywhere. Two threads may describe one function under two ids, which does no harm.
 */
#ifndef PROFINJ_DUMP_SCRIPT_CODE_H
#define PROFINJ_DUMP_SCRIPT_CODE_H

#include <stdint.h>

/* The id under which the dump describes this function, or 0 if it needs a description. */
uint32_t script_code_find(uintptr_t key);

/* An id that has never been used, or 0 if none is left. */
uint32_t script_code_new_id(void);

/* The id for a description: the function's own if its last one is expiring, or else a new one. */
uint32_t script_code_id_for(uintptr_t key);

/* Call after writing the description. */
void script_code_remember(uintptr_t key, uint32_t id);

/* The key is about to stand for something else. */
void script_code_forget(uintptr_t key);

/* The dump has none of the descriptions so far, as after a fork. */
void script_code_forget_all(void);

#endif
