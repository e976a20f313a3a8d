analyzer_sources += files(
  # Recording.
  'record.c',

  # Reading stacks.
  'report.c',

  # Memory.

  # Measuring.
  'diagnose.c',

  # Comparing and sharing.
  'export.c',
  'pack.c',
)
