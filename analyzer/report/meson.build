analyzer_sources += files(
  'row_keys.c',
  'row_table.c',
)
