analyzer_sources += files(
  'call.c',
  'call_tree.c',
  'function_choice.c',
  'function_name.c',
  'neighbours.c',
  'outline.c',
)
