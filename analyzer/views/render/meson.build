analyzer_sources += files(
  'json.c',
  'messages.c',
  'plot.c',
  'progress.c',
  'table.c',
  'table_text.c',
  'terminal.c',
)
