/* System V shared memory, which is recorded as a shared anonymous mapping. */
#include <sys/shm.h>

#include "preload/dump/process.h"
#include "preload/sources/cpu/coupling.h"
#include "preload/sources/heap/mappings.h"
#include "preload/sys/key_table.h"
#include "preload/sys/memory.h"
#include "preload/sys/next.h"

/* The size of each attached segment, by its address: shmdt is given only the address. */
static struct key_table segments = {
    .first_bits = 7,
    .growth_bits = 3,
    .max_levels = 4,
    .value_size = sizeof(size_t),
    .map = memory_map,
};

/* 0 if the segment is not to be recorded. */
static size_t size_of_segment(int id)
{
    struct shmid_ds status = {0};
    if (process_has_mode(DUMP_MODE_HEAP) && process_is_recording())
        SYSCALL(SYS_shmctl, id, IPC_STAT, &status);
    return status.shm_segsz;
}

EXPORT void *shmat(int id, const void *wanted, int flags)
{
    size_t size = size_of_segment(id), replaced_size;
    if (size && flags & SHM_REMAP)
        mappings_replacing((void *)page_round_down((uintptr_t)wanted), size);
    coupling_note_shared_memory();
    void *address = NEXT(shmat)(id, wanted, flags);
    if (!size || address == (void *)-1 || (uintptr_t)address <= KEY_BUSY)
        return address;
    key_table_remove(&segments, (uintptr_t)address, &replaced_size);
    if (key_table_add(&segments, (uintptr_t)address, &size))
        mappings_mapped(address, size, DUMP_MAP_SHARED, -1, &THIS_CALLER());
    return address;
}

EXPORT int shmdt(const void *address)
{
    size_t size;
    if ((uintptr_t)address > KEY_BUSY && key_table_remove(&segments, (uintptr_t)address, &size))
        mappings_unmapping((void *)address, size);
    return NEXT(shmdt)(address);
}
