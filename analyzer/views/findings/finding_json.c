#include "analyzer/views/findings/finding_json.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/findings/finding_text.h"
#include "analyzer/views/findings/imbalance_text.h"
#include "analyzer/views/findings/lock_text.h"

static void write_line(struct json *json, const char *key, const struct frame *frame)
{
    json_number(json, key, frame && frame->line ? (double)frame->line : NAN);
}

static void write_site(struct json *json, const struct frame *site)
{
    json_string(json, "site_file", site ? site->file : NULL);
    write_line(json, "site_line", site);
    json_string(json, "site_function", site ? site->function->name : NULL);
}

static void write_wait(struct json *json, const char *call, double ns, const char *method)
{
    json_string(json, "call", call);
    json_number(json, "waiting_ns", round(ns));
    json_string(json, "method", method);
}

static void write_evidence(const struct profile *profile, struct json *json,
                           const struct finding *finding)
{
    static const char *const stride_sources[] = {
        [STRIDE_CONSTANT] = "constant", [STRIDE_REGISTER] = "register", [STRIDE_ROWS] = "rows"};
    switch (finding->kind) {
    case FINDING_STRIDE:
        write_site(json, finding->stride.origin.site);
        json_number(json, "stride_bytes", (double)finding->stride.stride_bytes);
        json_string(json, "stride_source", stride_sources[finding->stride.source]);
        json_number(json, "used_bytes", (double)finding->stride.used_bytes);
        json_number(json, "block_bytes", finding->stride.block_bytes);
        json_string(json, "struct", finding->stride.type);
        write_line(json, "loop_line", finding->stride.loop);
        break;
    case FINDING_POINTER_CHASE:
        write_site(json, finding->chase.origin.site);
        json_number(json, "blocks", round(finding->chase.blocks.value));
        json_number(json, "bytes", round(finding->chase.bytes));
        json_number(json, "far_share", finding->chase.far_share);
        break;
    case FINDING_REFAULT:
        json_number(json, "size_bytes", round(finding->refault.size_bytes));
        json_number(json, "times", round(finding->refault.times.value));
        json_number(json, "faults", round(finding->refault.faults.value));
        json_number(json, "fault_share", finding->refault.fault_share);
        json_number(json, "kernel_ns", round(finding->refault.kernel_ns));
        break;
    case FINDING_CHURN:
        json_number(json, "calls", round(finding->churn.calls.value));
        json_number(json, "reallocs", round(finding->churn.reallocs.value));
        json_number(json, "size_bytes", round(finding->churn.size_bytes));
        json_number(json, "allocator_ns", round(finding->churn.allocator_ns));
        json_number(json, "lifetime_ns", round(finding->churn.lifetime_ns));
        break;
    case FINDING_GROWTH:
        json_number(json, "bytes_per_second", round(finding->growth.bytes_per_second));
        json_number(json, "live_bytes", round(finding->growth.live_bytes));
        break;
    case FINDING_UNTOUCHED:
        json_number(json, "asked_bytes", round(finding->untouched.asked_bytes));
        json_number(json, "resident_bytes", round(finding->untouched.resident_bytes));
        break;
    case FINDING_CONTENTION:
        contention_write_json(profile, &finding->contention, json);
        break;
    case FINDING_IMBALANCE:
    case FINDING_SERIAL_PHASE:
        imbalance_write_json(profile, &finding->imbalance, json);
        break;
    case FINDING_KERNEL:
        json_string(json, "call", finding->kernel.call.name);
        json_number(json, "kernel_ns", round(finding->kernel.ns));
        break;
    case FINDING_MEASURED_WAIT:
        write_wait(json, finding->measured_wait.call.name, finding->measured_wait.ns, "measured");
        break;
    case FINDING_INFERRED_WAIT:
        write_wait(json, finding->frame ? finding->inferred_wait.candidates.items[0].name : NULL,
                   finding->inferred_wait.blocked_ns, "inferred");
        break;
    }
    if (finding->event) {
        json_string(json, "event", finding->event);
        json_number(json, "event_share", finding->event_share);
    }
}

void finding_write_json(const struct profile *profile, const struct finding *finding,
                        struct json *json)
{
    const struct frame *frame = finding->frame;
    AUTO_FREE char *description = finding_description(profile, finding);
    AUTO_FREE char *text = xasprintf("%s %s", description, finding_advice(finding));
    json_begin_object(json, NULL);
    json_string(json, "kind", finding_kind_name(finding));
    json_string(json, "file", frame ? frame->file : NULL);
    write_line(json, "line", frame);
    json_string(json, "function", frame ? frame->function->name : NULL);
    json_string(json, "module", frame ? frame->function->module->name : NULL);
    json_number(json, "share", finding->share);
    json_string(json, "share_of", finding_share_of(finding));
    json_string(json, "process", finding->process ? finding->process->name : NULL);
    json_number(json, "pid", finding->process ? (double)finding->process->dump->header.pid : NAN);
    write_evidence(profile, json, finding);
    json_string(json, "text", text);
    json_string(json, "advice", finding_advice(finding));
    json_end_object(json);
}
