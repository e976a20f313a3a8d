analyzer_sources += files(
  'escape_warnings.c',
  'info_facts.c',
  'info_lists.c',
  'memory_notes.c',
  'metric_text.c',
  'overview.c',
  'recording_warnings.c',
  'resident_table.c',
  'row_keys.c',
  'row_table.c',
  'sample_warnings.c',
  'stat_table.c',
)
