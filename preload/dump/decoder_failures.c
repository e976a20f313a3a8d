#include "preload/dump/decoder_failures.h"

#include <string.h>

#include "preload/dump/file.h"
#include "preload/dump/message.h"
#include "preload/dump/process.h"
#include "preload/unwind/unwind.h"

static void record(struct writer *writer, enum dump_flag flag, const char *failure)
{
    if (!failure || atomic_fetch_or(&dump_header->flags, flag) & flag)
        return;
    WRITE_RECORD(writer, DUMP_TEXT, .kind = DUMP_TEXT_DECODER_FAILURE,
                 .text = {failure, strlen(failure)});
    /* The other processes of a run would only repeat it. */
    message_send(process.is_first ? MESSAGE_STDERR : MESSAGE_DUMP, "stacks may be cut short: %s",
                 failure);
}

void decoder_failures_record(struct writer *writer)
{
    record(writer, DUMP_TABLES_FAILED, unwind_tables_failure());
    record(writer, DUMP_ANALYSIS_FAILED, unwind_analysis_failure());
}
