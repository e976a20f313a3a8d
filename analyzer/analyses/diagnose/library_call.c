#include "analyzer/analyses/diagnose/library_call.h"

#include <string.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/base/alloc.h"
#include "analyzer/profile/barriers.h"

/* From glibc 2.41, every call that is a cancellation point enters the kernel through these. */
static const char *const cancellation_helpers[] = {
    "syscall_cancel*",
    "internal_syscall_cancel",
    NULL,
};

const char *libc_public_name(const char *name)
{
    static const char *const prefixes[] = {"_", "GI_", "libc_", "IO_", "new_"};
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return libc_public_name(name + strlen(prefixes[i]));
    }
    return name;
}

struct library_call library_call_of(const struct profile *profile, enum node_id stack)
{
    enum node_id blamed = blame_node(profile, stack);
    const char *inner = NULL;
    const char *outer = NULL;
    for (enum node_id node = profile_code_leaf(profile, stack); node && node != blamed;
         node = profile->nodes[node].parent) {
        const struct frame *frame = profile->nodes[node].frame;
        const char *name = libc_public_name(symbols_short_name(profile->symbols, frame->function));
        if (node_is_barrier(&profile->nodes[node]) || !frame->function->is_named ||
            name_matches(name, cancellation_helpers))
            continue;
        outer = name;
        if (!inner && !frame->is_inlined)
            inner = name;
    }
    inner = inner ? inner : "syscall";
    return (struct library_call){
        inner, outer && strcmp(outer, inner) != 0 ? outer : NULL,
        node_is_barrier(&profile->nodes[profile_code_leaf(profile, stack)])};
}

bool library_call_matches(struct library_call call, const char *const *patterns)
{
    return name_matches(call.name, patterns) ||
           (call.through && name_matches(call.through, patterns));
}
