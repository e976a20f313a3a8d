analyzer_sources += files(
  'change.c',
  'comparison.c',
  'matching.c',
)
