analyzer_sources += files(
  'finding_json.c',
  'finding_text.c',
  'imbalance_text.c',
  'lock_text.c',
)
