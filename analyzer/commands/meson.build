analyzer_sources += files(
  # Recording.
  'record.c',

  # Reading stacks.
  'report.c',
  'tree.c',
  'callers.c',
  'annotate.c',

  # Memory.

  # Measuring.
  'diagnose.c',

  # Comparing and sharing.
  'diff.c',
  'export.c',
  'pack.c',
)
