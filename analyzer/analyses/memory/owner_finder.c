#include "analyzer/analyses/memory/owner_finder.h"

#include "analyzer/analyses/memory/frames.h"
#include "analyzer/analyses/memory/inheritance.h"
#include "analyzer/base/alloc.h"

__attribute__((format(printf, 4, 5))) static enum loader_stack
label(const struct owner_finder *finder, enum loader_stack stack, enum node_kind kind,
      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *name = xvasprintf(format, arguments);
    va_end(arguments);
    return loader_label(finder->loader, stack, kind, name);
}

void owner_finder_init(struct owner_finder *finder, struct loader *loader,
                       const struct profile_process *process)
{
    struct profile *profile = loader_profile(loader);
    *finder = (struct owner_finder){
        .loader = loader,
        .profile = profile,
        .process = process,
        .heap = profile_observer(profile, &heap_observer),
        .allocating = xcalloc(process->dump->node_count, sizeof(*finder->allocating)),
        .thread_stack = loader_label(loader, 0, NODE_LABEL, "[thread stack]"),
        .unknown = loader_label(loader, 0, NODE_LABEL, UNKNOWN_OWNER),
    };
    finder->program_data = label(finder, 0, NODE_LABEL, "[data of %s]", process->name);
}

void owner_finder_deinit(struct owner_finder *finder)
{
    range_map_deinit(&finder->thread_stacks);
    free(finder->allocating);
}

void owner_finder_add_thread(struct owner_finder *finder, const struct record *record)
{
    uint32_t index = dump_thread(finder->process->dump, record->thread_start.thread);
    const struct dump_thread *thread = &finder->process->dump->threads[index];
    struct range stack = {thread->stack_low, thread->stack_high, index};
    for (const struct range *old;
         (old = range_map_overlapping(&finder->thread_stacks, stack.start, stack.end));)
        range_map_remove(&finder->thread_stacks, old->start);
    if (stack.start < stack.end)
        range_map_put(&finder->thread_stacks, stack);
}

enum dump_stack owner_allocating(struct owner_finder *finder, const struct sample_context *accessor)
{
    uint32_t *known = &finder->allocating[accessor->stack];
    if (!*known)
        *known =
            1 + frames_allocating_stack(finder->loader, finder->process->dump, accessor->stack);
    return *known - 1;
}

static bool is_in_thread_stack(const struct owner_finder *finder,
                               const struct sample_context *accessor, uint64_t address)
{
    const struct range *stack = range_map_holding(&finder->thread_stacks, address);
    return stack && (stack->value == accessor->thread ||
                     accessor->time_ns <= finder->process->dump->threads[stack->value].end_ns);
}

static struct owner owner_of_block(const struct owner_finder *finder, const struct block *block)
{
    enum loader_stack stack = loader_stack_of(block->context.stack);
    if (!(block->flags & DUMP_MAP_FILE))
        return (struct owner){.stack = stack, .account = stack};
    const char *path = heap_mapped_path(finder->heap, block);
    return (struct owner){.stack =
                              label(finder, stack, NODE_STATE, "[file %s]", path ? path : "?")};
}

static struct owner owner_in_module(const struct owner_finder *finder,
                                    const struct sample_context *accessor,
                                    const struct dump_module *loaded, uint64_t address)
{
    const struct dump *dump = finder->process->dump;
    const struct module *module = finder->process->modules[loaded - dump->modules];
    if (loaded->flags & DUMP_MODULE_PROFILER)
        return (struct owner){.stack = loader_label(finder->loader, 0, NODE_LABEL, "[profiler]")};
    if (address - dump->nodes[accessor->stack].address <= dump->arch->max_instruction_size)
        return (struct owner){.stack = label(finder, 0, NODE_LABEL, "[code of %s]", module->name)};
    enum loader_stack data = loaded->flags & DUMP_MODULE_PROGRAM
                                 ? finder->program_data
                                 : label(finder, 0, NODE_LABEL, "[data of %s]", module->name);
    struct address_range range;
    const char *variable =
        symbols_variable(finder->profile->symbols, module, address - loaded->bias, &range);
    return (struct owner){
        .stack = variable ? label(finder, data, NODE_STATE, "[variable %s]", variable) : data,
        .account = data,
    };
}

/* For an address in no recorded block, module or stack: mostly heap between sampled blocks. */
static struct owner owner_elsewhere(struct owner_finder *finder,
                                    const struct sample_context *accessor, uint64_t address)
{
    enum loader_stack known = loader_stack_of(owner_allocating(finder, accessor));
    if (!known)
        known = inherited_stack(finder->loader, address);
    if (known)
        return (struct owner){.stack = known};
    const struct block *near = heap_block_near(finder->heap, address);
    if (!near)
        return (struct owner){.stack = finder->unknown};
    enum loader_stack stack = loader_label(finder->loader, loader_stack_of(near->context.stack),
                                           NODE_STATE, INFERRED_OWNER);
    return (struct owner){.stack = stack, .is_inferred = true};
}

struct owner owner_at(struct owner_finder *finder, const struct sample_context *accessor,
                      uint64_t address)
{
    const struct block *block = heap_block_at(finder->heap, address);
    if (block)
        return owner_of_block(finder, block);
    const struct dump_module *module =
        dump_module_at(finder->process->dump, address, accessor->time_ns);
    if (module)
        return owner_in_module(finder, accessor, module, address);
    if (is_in_thread_stack(finder, accessor, address))
        return (struct owner){.stack = finder->thread_stack, .account = finder->thread_stack};
    return owner_elsewhere(finder, accessor, address);
}
