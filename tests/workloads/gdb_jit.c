/*
 * gdb_jit OBJECT WHOLE DAMAGED [CHURN]: loads copies of an object file, lists them through GDB's
 * JIT interface, and allocates BLOCK_BYTES once through each. The listed images of the last DAMAGED
 * have seeded damage. Then it allocates CHURN times itself. Link it with -rdynamic.
 */
#include <elf.h>
#include <sys/mman.h>

#include "workload.h"

enum {
    BLOCK_BYTES = 1000,
    MAX_OBJECT_BYTES = 1 << 14,
};

struct entry {
    struct entry *next, *previous;
    char *image;
    uint64_t size;
};

struct {
    uint32_t version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

typedef void *generated_function(void *(*)(size_t), size_t);

static char object[MAX_OBJECT_BYTES];
static size_t object_size;
static unsigned seed = 17;

static void *map(int protection)
{
    void *start = mmap(NULL, object_size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return memcpy(start, object, object_size);
}

static Elf64_Shdr *sections_of(char *image)
{
    return (Elf64_Shdr *)(image + ((Elf64_Ehdr *)image)->e_shoff);
}

/* Each section runs at its offset from `loaded`. Only .eh_frame has relocations, all to .text. */
static generated_function *link_at(char *loaded, char *image)
{
    Elf64_Shdr *sections = sections_of(image);
    char *text = NULL;
    for (Elf64_Shdr *section = sections; section < sections + ((Elf64_Ehdr *)image)->e_shnum;
         section++) {
        if (section->sh_flags & SHF_ALLOC)
            section->sh_addr = (uintptr_t)loaded + section->sh_offset;
        if (section->sh_flags & SHF_EXECINSTR)
            text = loaded + section->sh_offset;
        if (section->sh_type == SHT_RELA && sections[section->sh_info].sh_flags & SHF_ALLOC) {
            const Elf64_Rela *relocation = (Elf64_Rela *)(image + section->sh_offset);
            char *place = loaded + sections[section->sh_info].sh_offset + relocation->r_offset;
            *(int32_t *)place = text + relocation->r_addend - place;
        }
    }
    __builtin___clear_cache(loaded, loaded + object_size);
    return (generated_function *)text;
}

/*
 * Changes either the section headers, which end the file, or what they describe. With both, an
 * object could make a consistent claim to the code of another.
 */
static void damage(struct entry *entry)
{
    size_t headers = (char *)sections_of(object) - object;
    size_t start = rand_r(&seed) % 2 ? headers : 0, end = start ? object_size : headers;
    for (int left = 1 + rand_r(&seed) % 8; left > 0; left--) {
        size_t place = start + rand_r(&seed) % (end - start);
        entry->image[place] = rand_r(&seed) % 2 ? 0xff : rand_r(&seed);
    }
    if (rand_r(&seed) % 8 == 0)
        entry->size = rand_r(&seed) % (4 * object_size);
    if (rand_r(&seed) % 16 == 0)
        CHECK(mprotect(entry->image, object_size, PROT_NONE) == 0);
}

static generated_function *load(struct entry *entry, int is_damaged)
{
    *entry = (struct entry){__jit_debug_descriptor.first, NULL, map(PROT_READ | PROT_WRITE),
                            object_size};
    generated_function *function = link_at(map(PROT_READ | PROT_WRITE | PROT_EXEC), entry->image);
    if (is_damaged)
        damage(entry);
    KEEP(entry);
    __jit_debug_descriptor.first = entry;
    return function;
}

static NOINLINE void *allocate(size_t size)
{
    void *block = malloc(size);
    KEEP(block);
    return block;
}

static NOINLINE void call_whole(generated_function *function)
{
    KEEP(function(allocate, BLOCK_BYTES));
}

static NOINLINE void call_damaged(generated_function *function)
{
    KEEP(function(allocate, BLOCK_BYTES));
}

int main(int argc, char **argv)
{
    CHECK(argc >= 4);
    FILE *file = fopen(argv[1], "rb");
    CHECK(file && (object_size = fread(object, 1, sizeof(object), file)) < sizeof(object));
    int whole = atoi(argv[2]), count = whole + atoi(argv[3]);
    struct entry *entries = calloc(count, sizeof(*entries));
    for (int i = 0; i < count; i++)
        (i < whole ? call_whole : call_damaged)(load(&entries[i], i >= whole));
    for (long left = argc > 4 ? atol(argv[4]) : 0; left > 0; left--) {
        void *block = malloc(1);
        KEEP(block);
        free(block);
    }
    return 0;
}
