/* Decodes the fields of records. All but the lists and the live records come from the schema. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"

struct decoder {
    struct cursor in;
    struct record *record;
    uint64_t previous; /* the last number read */
    uint64_t stack_id;
};

/* A field that an older writer did not have reads as 0. */
static inline uint64_t optional_number(struct cursor *in)
{
    return cursor_left(in) ? cursor_number(in) : 0;
}

static inline struct dump_bytes take_bytes(struct cursor *in, uint64_t length)
{
    struct cursor part = cursor_take(in, length);
    return (struct dump_bytes){part.next, cursor_left(&part)};
}

/* One function for each type of field. */

static inline uint64_t decode_number(struct decoder *decoder)
{
    return decoder->previous = optional_number(&decoder->in);
}

static inline uint64_t decode_length(struct decoder *decoder)
{
    uint64_t start = decoder->previous, length = decode_number(decoder);
    decoder->in.failed |= length > UINT64_MAX - start;
    return length;
}

static inline uint64_t decode_stack(struct decoder *decoder)
{
    return decoder->stack_id = decode_number(decoder);
}

static inline uint64_t decode_sample_flags(struct decoder *decoder)
{
    /* The higher bits are for sample_context_flag. */
    return decoder->record->context.flags = (uint16_t)decode_number(decoder);
}

static inline uint64_t decode_amount(struct decoder *decoder)
{
    return decoder->record->amount = decode_number(decoder);
}

static inline struct dump_bytes decode_bytes(struct decoder *decoder)
{
    uint64_t length = decode_number(decoder);
    decoder->in.failed |= length > DUMP_MAX_TEXT;
    return take_bytes(&decoder->in, decoder->in.failed ? 0 : length);
}

static inline struct dump_bytes decode_tail(struct decoder *decoder)
{
    return take_bytes(&decoder->in, cursor_left(&decoder->in));
}

static bool decode(struct cursor in, struct record *record, uint64_t *stack_id)
{
    struct decoder decoder = {.in = in, .record = record};
    switch (record->kind) {
#define RECORD(kind, number, name, fields)                          \
    case kind: {                                                    \
        __attribute__((unused)) kind##_fields *out = &record->name; \
        fields break; /* NOLINT(bugprone-macro-parentheses) */      \
    }
#define FIELD(type, name) out->name = decode_##type(&decoder);
#include "preload/common/records.def"
    default:
        break;
    }
    *stack_id = decoder.stack_id;
    return !decoder.in.failed;
}

bool dump_decode_definition(const struct dump_definition *definition, struct record *record)
{
    record->kind = definition->kind;
    return decode(definition->fields, record, &(uint64_t){0});
}

uint64_t dump_named_stack(enum dump_kind kind, struct cursor fields)
{
    struct record record = {.kind = kind};
    uint64_t id;
    decode(fields, &record, &id);
    if (kind == DUMP_STACK)
        return record.stack.parent_id;
    return kind == DUMP_THREAD_START ? record.thread_start.creator_stack : id;
}

enum dump_stack dump_resolve_stack(struct dump *dump, uint64_t id, const uint8_t *position)
{
    enum dump_stack stack = dump_stack(dump, id);
    /* A process that is running, or that ran out of room, may have the event without the stack. */
    if (__builtin_expect(!stack && id, 0) && dump->header.end != DUMP_END_NONE &&
        dump->header.stop == DUMP_STOP_NONE && !dump->copied_bytes)
        dump_mark_damaged(dump, position - dump->bytes, "a record names a stack that is not there");
    return stack;
}

bool dump_decode_event(struct dump *dump, struct cursor fields, struct record *record)
{
    uint64_t stack_id;
    record->amount = 0;
    bool is_valid = decode(fields, record, &stack_id);
    record->context.stack = dump_resolve_stack(dump, stack_id, fields.next);
    if (record->kind == DUMP_WAIT)
        record->context.flags |= SAMPLE_WAITING;
    if (!is_valid)
        dump_mark_damaged(dump, fields.next - dump->bytes, "a record is malformed");
    return is_valid;
}

char *dump_bytes_to_string(struct dump_bytes bytes)
{
    return xstrndup(bytes.data, bytes.length);
}

size_t dump_decode_registers(const struct registers_record *record, size_t count, size_t sp_index,
                             uint64_t *registers, struct dump_word words[DUMP_MAX_WORDS])
{
    struct cursor in = cursor_over(record->values.data, record->values.length);
    for (size_t i = 0; i < count; i++)
        registers[i] = optional_number(&in);
    size_t word_count = 0;
    for (uint64_t left = optional_number(&in); left && word_count < DUMP_MAX_WORDS; left--) {
        words[word_count].address = registers[sp_index] + zigzag_decode(optional_number(&in));
        words[word_count++].value = optional_number(&in);
    }
    return word_count;
}

static const struct dump_definition *next_of_kind(const struct dump *dump, enum dump_kind kind,
                                                  size_t *index)
{
    while (*index < dump->definition_count) {
        const struct dump_definition *definition = &dump->definitions[(*index)++];
        if (definition->kind == kind)
            return definition;
    }
    return NULL;
}

bool dump_next_definition(const struct dump *dump, enum dump_kind kind, size_t *index,
                          struct record *record)
{
    for (const struct dump_definition *next; (next = next_of_kind(dump, kind, index));) {
        if (dump_decode_definition(next, record))
            return true;
    }
    return false;
}

/* Copies the first `size` bytes of the next live record's struct, and leaves `rest` after them. */
static bool next_live(const struct dump *dump, enum dump_kind kind, size_t *index, void *out,
                      size_t size, struct cursor *rest)
{
    for (const struct dump_definition *next; (next = next_of_kind(dump, kind, index));) {
        *rest = cursor_from(next->fields, DUMP_LIVE_PADDING);
        if (cursor_copy(rest, out, size))
            return true;
    }
    return false;
}

bool dump_next_live(const struct dump *dump, enum dump_kind kind, size_t *index, void *out,
                    size_t size)
{
    return next_live(dump, kind, index, out, size, &(struct cursor){0});
}

bool dump_next_counter(const struct dump *dump, size_t *index, struct dump_counter *counter)
{
    if (!dump_next_live(dump, DUMP_COUNTER, index, counter, sizeof(*counter)))
        return false;
    counter->name[sizeof(counter->name) - 1] = '\0';
    counter->problem[sizeof(counter->problem) - 1] = '\0';
    return true;
}

bool dump_next_region(const struct dump *dump, size_t *index, struct dump_region *region,
                      struct dump_region_tail *tail)
{
    const size_t oldest_size = offsetof(struct dump_region, thread);
    for (struct cursor rest; next_live(dump, DUMP_REGION, index, region, oldest_size, &rest);) {
        if (region->size < oldest_size || region->unit_shift > 32)
            continue;
        struct cursor newer_fields = cursor_take(&rest, region->size - oldest_size);
        region->thread = cursor_fixed(&newer_fields, sizeof(region->thread));
        tail->counts = take_bytes(&rest, region->counter_count * sizeof(struct dump_count));
        tail->name = take_bytes(&rest, region->name_length);
        if (!rest.failed)
            return true;
    }
    return false;
}

struct dump_count dump_region_count(const struct dump_region_tail *tail, size_t index)
{
    struct dump_count count;
    memcpy(&count, (const char *)tail->counts.data + index * sizeof(count), sizeof(count));
    return count;
}
