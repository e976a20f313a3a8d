/*
 * The object files that a JIT compiler lists through GDB's JIT interface. Each is a relocatable ELF
 * image whose section headers have the load addresses. Lock-free: may be used in a signal handler.
 */
#ifndef PROFINJ_UNWIND_RULES_JIT_OBJECTS_H
#define PROFINJ_UNWIND_RULES_JIT_OBJECTS_H

#include "preload/sys/memory_reader.h"

/* The runtime may free an object at any time, so reads of these ranges must be checked. */
struct jit_object {
    struct address_range code, eh_frame, image;
    _Atomic bool is_ready;
    _Atomic bool is_in_dump;
};

/* Until this is called no module is searched, and no object is found. */
void jit_objects_enable(void);

/* Notes the list of the module at `address`, if it has one. */
void jit_objects_search_module(uintptr_t address);

/* Whether any module has a list. */
bool jit_objects_exist(void);

/* The newest object with code at `address`, or NULL. */
struct jit_object *jit_objects_find(struct memory_reader *reader, uintptr_t address);

/* Clears `is_in_dump` of every object. */
void jit_objects_reset_dumped(void);

#endif
