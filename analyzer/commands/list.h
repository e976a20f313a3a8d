/* The commands, in the order of the help. Whoever includes this defines COMMAND. */

/* Recording. */

/* Reading stacks. */

/* Memory. */

/* Measuring. */

/* Comparing and sharing. */
