/* The commands, in the order of the help. Whoever includes this defines COMMAND. */

/* Recording. */
COMMAND(record)

/* Reading stacks. */
COMMAND(report)

/* Memory. */

/* Measuring. */
COMMAND(diagnose)

/* Comparing and sharing. */
COMMAND(export)
COMMAND(pack)
