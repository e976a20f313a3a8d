analyzer_sources += files(
  'folded.c',
)
