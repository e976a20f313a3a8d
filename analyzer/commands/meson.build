analyzer_sources += files(
  # Recording.

  # Reading stacks.

  # Memory.

  # Measuring.

  # Comparing and sharing.
)
