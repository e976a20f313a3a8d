analyzer_sources += files(
  'dispatch.c',

  # Recording.
  'doctor.c',
  'locks.c',
  'record.c',

  # Reading stacks.
  'annotate.c',
  'callers.c',
  'report.c',
  'tree.c',

  # Memory.
  'faults.c',
  'memory.c',
  'timeline.c',

  # Measuring.
  'diagnose.c',
  'events.c',
  'jit.c',
  'regions.c',
  'stat.c',

  # Services and many processes.
  'processes.c',
  'push.c',
  'top.c',

  # Comparing and sharing.
  'diff.c',
  'export.c',
  'info.c',
  'pack.c',
)
