analyzer_sources += files(
  'resident_table.c',
  'info_facts.c',
  'info_lists.c',
  'metric_text.c',
  'overview.c',
  'row_keys.c',
  'row_table.c',
)
