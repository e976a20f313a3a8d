analyzer_sources += files(
  'costs.c',
  'instructions.c',
  'lines.c',
  'listing.c',
  'source_file.c',
)
