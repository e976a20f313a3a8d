/* The commands, in the order of the help. Whoever includes this defines COMMAND. */

/* Recording. */
COMMAND(record)
COMMAND(doctor)

/* Reading stacks. */
COMMAND(report)
COMMAND(tree)
COMMAND(callers)
COMMAND(annotate)

/* Memory. */
COMMAND(memory)
COMMAND(faults)
COMMAND(timeline)

/* Measuring. */
COMMAND(stat)
COMMAND(events)
COMMAND(regions)
COMMAND(jit)
COMMAND(locks)
COMMAND(diagnose)

/* Services and many processes. */
COMMAND(processes)
COMMAND(top)
COMMAND(push)

/* Comparing and sharing. */
COMMAND(diff)
COMMAND(export)
COMMAND(info)
COMMAND(pack)
