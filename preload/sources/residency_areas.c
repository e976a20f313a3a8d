#include "preload/sources/residency_areas.h"

#include <link.h>
#include <sys/auxv.h>

#include "preload/core/thread.h"
#include "preload/sources/residency_pages.h"

enum {
    ZONE_BYTES = 1 << ZONE_SHIFT,
    MAX_HEAP_HEADER = 128,
};

/* How a heap in a zone begins: glibc's heap_info. */
struct heap_header {
    uintptr_t arena; /* lies just after the header of the arena's first heap */
    uintptr_t previous;
    size_t size;
    size_t accessible_size;
};

_Atomic uint32_t areas_zones[ZONE_SLOTS];

static uintptr_t first_break;

void areas_start(void)
{
    if (!first_break)
        first_break = SYSCALL(SYS_brk, 0);
}

/* The accessible part of the heap at the start of a zone. Empty if there is none. */
static struct address_range heap_in_zone(uint32_t zone)
{
    uintptr_t start = (uintptr_t)zone << ZONE_SHIFT;
    struct heap_header header;
    /* Reading a page that is not resident would make it so. */
    bool is_heap = zone && pages_resident((struct address_range){start, start + 1}) &&
                   memory_read(start, &header, sizeof(header)) && header.arena >= ZONE_BYTES &&
                   header.arena % ZONE_BYTES >= sizeof(header) &&
                   header.arena % ZONE_BYTES <= MAX_HEAP_HEADER &&
                   header.previous % ZONE_BYTES == 0 && header.size <= header.accessible_size &&
                   header.accessible_size <= ZONE_BYTES && header.accessible_size % PAGE_BYTES == 0;
    return (struct address_range){start, is_heap ? start + header.accessible_size : start};
}

void areas_find_heaps(struct glibc_heaps *heaps)
{
    uintptr_t last_break = SYSCALL(SYS_brk, 0);
    heaps->main = (struct address_range){first_break, MAX(first_break, last_break)};
    heaps->resident = pages_resident(heaps->main);
    for (size_t i = 0; i < ZONE_SLOTS; i++) {
        uint32_t zone = atomic_load(&areas_zones[i]);
        struct address_range heap = heap_in_zone(zone);
        heaps->zones[i] = heap.start < heap.end ? zone : 0;
        heaps->resident += pages_resident(heap);
    }
}

bool areas_heaps_hold(const struct glibc_heaps *heaps, uintptr_t address)
{
    uint32_t zone = address >> ZONE_SHIFT;
    return address_range_holds(heaps->main, address) ||
           (zone && heaps->zones[zone % ZONE_SLOTS] == zone);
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
