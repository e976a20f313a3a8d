/* The commands, in the order of the help. Whoever includes this defines COMMAND. */

/* Recording. */
COMMAND(record)

/* Reading stacks. */

/* Memory. */

/* Measuring. */

/* Comparing and sharing. */
