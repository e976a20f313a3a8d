analyzer_sources += files(
  # Recording.
  'record.c',

  # Reading stacks.

  # Memory.

  # Measuring.

  # Comparing and sharing.
)
