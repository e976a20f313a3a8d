analyzer_sources += files(
  'top_header.c',
  'top_table.c',
)
