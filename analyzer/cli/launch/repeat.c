#include "analyzer/cli/launch/repeat.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/compare/repetitions.h"
#include "analyzer/views/render/messages.h"

static void note_span(const struct launch *launch)
{
    const struct child *child = &launch->child;
    AUTO_FREE char *path = xasprintf("%s/" REPETITIONS_FILE, launch->run_directory);
    FILE *file = fopen(path, "ae");
    if (file)
        fprintf(file, "%" PRIu64 " %" PRIu64 "\n", child->start_realtime_ns,
                child->start_realtime_ns + child->elapsed_ns);
    if (!file || fclose(file) != 0)
        message_print("cannot write %s: %s", path, strerror(errno));
}

/* The later repetitions join the run of the first, whoever named that. */
static void keep_name(struct launch *launch)
{
    static const char variable[] = SETTINGS_PREFIX "RUN";
    launch->names_run = false;
    if (launch->settings.run)
        return;
    environment_set(&launch->environment, variable, basename(launch->run_directory));
    launch->settings.run = environment_get(&launch->environment, variable);
}

int launch_repeat(struct launch *launch, uint64_t count)
{
    for (uint64_t done = 1; done <= count; done++) {
        int status = launch_run(launch);
        if (status != STATUS_OK || count == 1)
            return status;
        if (launch->run_directory) {
            note_span(launch);
            keep_name(launch);
        }
        if (done < count && launch_exit_status(launch) != 0) {
            message_print("the program failed in repetition %" PRIu64 ", so it was not run again",
                          done);
            break;
        }
    }
    return STATUS_OK;
}
