#include "analyzer/cli/launch/jit_variables.h"

#include <stdbool.h>

#include "analyzer/base/alloc.h"
#include "preload/common/settings.h"

static const struct {
    const char *name;
    const char *value;
    bool is_list; /* of options, of which later ones win */
} variables[] = {
    {"NODE_OPTIONS", "--perf-prof --interpreted-frames-native-stack", true},
    /* Without the first option, a Java before 16 would refuse to start. */
    {"JAVA_TOOL_OPTIONS",
     "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions "
     "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer",
     true},
    {"PYTHONPERFSUPPORT", "1", false},
    {"ENABLE_JITPROFILING", "1", false}, /* Julia */
    {"ENABLE_GDBLISTENER", "1", false},
    {"DOTNET_PerfMapEnabled", "1", false},
    {SETTINGS_JIT, "on", false},
};

void jit_variables_set(struct environment *environment)
{
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        const char *own = environment_get(environment, variables[i].name);
        if (!own || !*own) {
            environment_set(environment, variables[i].name, variables[i].value);
        } else if (variables[i].is_list) {
            AUTO_FREE char *both = xasprintf("%s %s", variables[i].value, own);
            environment_set(environment, variables[i].name, both);
        }
    }
}
