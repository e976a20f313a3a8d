analyzer_sources += files(
  'change.c',
  'comparison.c',
  'comparison_table.c',
  'matching.c',
)
