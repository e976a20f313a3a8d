analyzer_sources += files(
  'call.c',
  'call_columns.c',
  'call_paths.c',
  'call_tree.c',
  'callers_callees.c',
  'function_summary.c',
  'outline.c',
)
