analyzer_sources += files(
  'change.c',
  'comparison.c',
  'comparison_table.c',
  'gate.c',
  'matching.c',
  'repetitions.c',
)
