/* Warnings about stacks that are cut, and about frames that lack names or lines. */
#include "analyzer/base/alloc.h"
#include "analyzer/base/units.h"
#include "analyzer/symbols/system_code.h"
#include "analyzer/views/report/run_warnings.h"

static const double noticeable_share = 0.05;

/* Why libunwind or Zydis failed in a selected process, or NULL. */
static const char *decoder_failure(const struct profile *profile)
{
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct dump_text *note =
            dump_text(profile->processes[i].dump, DUMP_TEXT_DECODER_FAILURE);
        if (note && profile->processes[i].is_selected)
            return note->text;
    }
    return NULL;
}

static void check_decoders(struct profile *profile)
{
    const char *failure = decoder_failure(profile);
    if (failure)
        warnings_add(&profile->warnings, "decoder-failed",
                     "one of profinj's own decoders failed, so callers may be missing or guessed: "
                     "%s; reinstall profinj, or build it with another version of that library",
                     failure);
}

static void warn_truncated(struct profile *profile, double share, const struct module *module)
{
    const char *advice = "build that code with unwind tables or -fno-omit-frame-pointer";
    if (decoder_failure(profile))
        advice = "the likely cause is the failure of profinj's decoder";
    else if (module->is_generated)
        advice = "have the runtime keep frame pointers";
    else if (!module->arch || is_installed_file(module->path))
        advice = "self costs are not affected";
    warnings_add(&profile->warnings, "truncated-stacks",
                 "%s of the metric %s is in stacks that are cut, mostly in %s, and stands under "
                 "[truncated], so its callers' totals are too low; %s",
                 readable_share(share).text, metric_table[profile->metric].name, module->name,
                 advice);
}

/* Uses the metric that is shown, since allocations and CPU samples have different stacks. */
static void check_truncated(struct profile *profile)
{
    const struct location *mark = symbols_placeholder(profile->symbols, "[truncated]");
    AUTO_FREE struct weight *below = profile_self_weights(profile, profile->metric);
    AUTO_FREE double *by_module =
        xcalloc(symbols_module_count(profile->symbols), sizeof(*by_module));
    const struct module *worst = mark->module;
    double cut = 0;
    for (size_t i = profile->node_count - 1; i > 0; i--) {
        const struct profile_node *node = &profile->nodes[i];
        const struct module *module = node->location->module;
        below[node->parent].value += below[i].value;
        cut += node->location == mark ? below[i].value : 0;
        if (profile->nodes[node->parent].location != mark)
            continue;
        by_module[module->id] += below[i].value;
        worst = by_module[module->id] > by_module[worst->id] ? module : worst;
    }
    if (cut > noticeable_share * below[0].value)
        warn_truncated(profile, cut / below[0].value, worst);
}

/* Warns about missing debug information, in modules that have or call much of the metric. */
static void check_detail(struct profile *profile)
{
    size_t module_count = symbols_module_count(profile->symbols), count = 0;
    AUTO_FREE const struct module **modules = xcalloc(module_count, sizeof(*modules));
    AUTO_FREE double *shares = xcalloc(module_count, sizeof(*shares));
    const struct profile_series *series = &profile->series[profile->metric];
    for (size_t i = 0; i < series->count; i++) {
        const struct profile_entry *entry = &series->entries[i];
        const struct profile_node *leaf = &profile->nodes[profile_code_leaf(profile, entry->stack)];
        if (leaf->kind != NODE_CODE)
            continue;
        const struct module *own = leaf->location->module;
        const struct module *caller =
            profile->nodes[profile_user_leaf(profile, entry->stack)].location->module;
        const struct module *involved[] = {own, caller != own ? caller : NULL};
        for (size_t k = 0; k < ARRAY_LENGTH(involved) && involved[k]; k++) {
            double *share = &shares[involved[k]->id];
            if (*share >= noticeable_share)
                continue;
            *share += entry->weight.value / series->total.value;
            if (*share >= noticeable_share)
                modules[count++] = involved[k];
        }
    }
    symbols_warn_undetailed(profile->symbols, modules, count);
}

void warn_about_stacks(struct profile *profile)
{
    check_decoders(profile);
    check_truncated(profile);
    check_detail(profile);
}
