#include "preload/sources/residency/areas.h"

#include <link.h>
#include <sys/auxv.h>

#include "preload/sources/residency/pages.h"
#include "preload/thread/thread.h"

_Atomic uint32_t areas_arena_heaps[ARENA_HEAP_SLOTS];
bool areas_allocator_is_glibc;

static uintptr_t first_break;

void areas_start(bool allocator_is_glibc)
{
    first_break = SYSCALL(SYS_brk, 0);
    areas_allocator_is_glibc = allocator_is_glibc;
}

void areas_find_heaps(struct glibc_heaps *heaps)
{
    uintptr_t last_break = SYSCALL(SYS_brk, 0);
    heaps->main = (struct address_range){first_break, MAX(first_break, last_break)};
    heaps->resident = pages_resident(heaps->main);
    for (size_t i = 0; i < ARENA_HEAP_SLOTS; i++) {
        uintptr_t number = atomic_load(&areas_arena_heaps[i]);
        struct page_count count;
        if (!number)
            continue;
        if (pages_count((struct address_range){number << ARENA_HEAP_SHIFT, (number + 1)
                                                                               << ARENA_HEAP_SHIFT},
                        &count))
            heaps->resident += count.resident;
        else
            atomic_store(&areas_arena_heaps[i], 0);
    }
}

bool areas_heaps_hold(const struct glibc_heaps *heaps, uintptr_t address)
{
    uint32_t number = address >> ARENA_HEAP_SHIFT;
    return address_range_holds(heaps->main, address) ||
           (number && atomic_load(&areas_arena_heaps[number % ARENA_HEAP_SLOTS]) == number);
}

uint64_t areas_resident_in_stacks(void)
{
    uint64_t resident = 0;
    for (struct thread *thread = thread_first(); thread; thread = thread->next)
        if (atomic_load(&thread->is_live))
            resident += pages_resident_in_stack(thread->stack);
    return resident;
}

uint64_t areas_resident_in_program_data(void)
{
    const ElfW(Phdr) *headers = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    uintptr_t bias = 0;
    uint64_t resident = 0;
    for (size_t i = 0, count = getauxval(AT_PHNUM); headers && i < count; i++) {
        const ElfW(Phdr) *header = &headers[i];
        uintptr_t start = bias + header->p_vaddr;
        if (header->p_type == PT_PHDR)
            bias = (uintptr_t)headers - header->p_vaddr;
        else if (header->p_type == PT_LOAD && header->p_memsz > header->p_filesz)
            resident += pages_resident((struct address_range){
                page_round_up(start + header->p_filesz), page_round_up(start + header->p_memsz)});
    }
    return resident;
}
