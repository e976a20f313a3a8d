analyzer_sources += files(
  'arguments.c',
  'choose_function.c',
  'common_options.c',
  'function_name.c',
  'help.c',
  'load.c',
  'observers.c',
  'option.c',
  'output.c',
  'suggest.c',
)
