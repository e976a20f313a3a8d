/*
 * The hooks of what allocators offer beside malloc's family, such as jemalloc's mallocx. They are
 * not exported: a program that probes for one, also by a weak reference, finds it only if its
 * allocator has it. binding.c puts them in place.
 */
#ifndef PROFINJ_RUNTIME_ALLOCATOR_EXTENSIONS_H
#define PROFINJ_RUNTIME_ALLOCATOR_EXTENSIONS_H

/* `next` is where the hook expects the function that it forwards to. */
typedef void extension_visitor(const char *name, void *hook, void **next);

void extensions_for_each(extension_visitor *visit);

#endif
