analyzer_sources += files(
  'costs.c',
  'instructions.c',
  'lines.c',
  'listing.c',
  'listing_table.c',
  'source_file.c',
)
