/* Decodes the fields of the events that many models share. */
#include "analyzer/dump/reader.h"

static void note_unknown_stack(struct dump *dump, const uint8_t *position)
{
    /* A process that is running, or that ran out of room, may have the event without the stack. */
    if (dump->header.end != DUMP_END_NONE && dump->header.stop == DUMP_STOP_NONE)
        dump_mark_damaged(dump, position - dump->bytes, "a record names a stack that is not there");
}

uint32_t dump_record_stack(struct dump *dump, uint64_t id, const uint8_t *position)
{
    uint32_t stack = dump_stack(dump, id);
    if (__builtin_expect(!stack && id, 0))
        note_unknown_stack(dump, position);
    return stack;
}

static void read_stack(struct dump *dump, struct cursor *fields, struct record *record)
{
    record->context.stack = dump_record_stack(dump, cursor_field(fields), record->fields.next);
}

static void read_sample(struct dump *dump, struct cursor *fields, struct record *record)
{
    read_stack(dump, fields, record);
    record->amount = cursor_field(fields);
    record->context.flags |= (uint16_t)cursor_field(fields);
}

static void read_range(struct cursor *fields, struct record *record)
{
    record->address = cursor_field(fields);
    record->amount = cursor_field(fields);
    fields->failed |= record->amount > UINT64_MAX - record->address;
}

static void read_status(struct cursor *fields, struct process_status *status)
{
    status->usage.user_ns = cursor_field(fields);
    status->usage.kernel_ns = cursor_field(fields);
    status->usage.minor_faults = cursor_field(fields);
    status->usage.major_faults = cursor_field(fields);
    status->usage.voluntary_switches = cursor_field(fields);
    status->usage.involuntary_switches = cursor_field(fields);
    status->peak_resident = cursor_field(fields);
    status->resident = cursor_field(fields);
    status->resident_shared = cursor_field(fields);
}

static void read_by_kind(struct dump *dump, struct cursor *fields, struct record *record)
{
    switch (record->kind) {
    case DUMP_CPU:
    case DUMP_EVENT:
        read_sample(dump, fields, record);
        break;
    case DUMP_WAIT:
        read_sample(dump, fields, record);
        record->context.flags |= SAMPLE_WAITING;
        record->wait.samples = cursor_field(fields);
        record->wait.reason = cursor_field(fields);
        record->wait.system_call = cursor_field(fields);
        break;
    case DUMP_FAULT:
        read_sample(dump, fields, record);
        record->address = cursor_field(fields);
        break;
    case DUMP_REALLOC_FAILED:
        record->address = cursor_field(fields);
        break;
    case DUMP_MAP:
        read_stack(dump, fields, record);
        read_range(fields, record);
        record->map.flags = cursor_field(fields);
        record->map.path = cursor_text(fields);
        break;
    case DUMP_UNMAP:
        read_range(fields, record);
        break;
    case DUMP_REMAP:
        read_stack(dump, fields, record);
        read_range(fields, record);
        record->map.old_address = record->address;
        record->map.old_length = record->amount;
        read_range(fields, record);
        record->map.flags = cursor_field(fields);
        record->map.path = cursor_take(fields, 0);
        break;
    case DUMP_STATUS:
        read_status(fields, &record->status);
        break;
    case DUMP_RECORDING:
        record->amount = cursor_field(fields);
        break;
    default:
        break;
    }
}

bool dump_read_fields(struct dump *dump, struct record *record)
{
    struct cursor fields = record->fields;
    read_by_kind(dump, &fields, record);
    if (fields.failed)
        dump_mark_damaged(dump, record->fields.next - dump->bytes, "a record is malformed");
    return !fields.failed;
}
