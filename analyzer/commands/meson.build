analyzer_sources += files(
  # Recording.
  'record.c',
  'doctor.c',

  # Reading stacks.
  'report.c',
  'tree.c',
  'callers.c',
  'annotate.c',

  # Memory.
  'faults.c',
  'memory.c',
  'timeline.c',

  # Measuring.
  'events.c',
  'jit.c',
  'regions.c',
  'stat.c',
  'diagnose.c',

  # Comparing and sharing.
  'diff.c',
  'export.c',
  'info.c',
  'pack.c',
)
