analyzer_sources += files(
  'resident_table.c',
  'row_keys.c',
  'row_table.c',
)
