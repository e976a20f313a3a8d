analyzer_sources += files(
  'arguments.c',
  'command.c',
  'common_options.c',
  'help.c',
  'load.c',
  'observers.c',
  'option.c',
  'output.c',
  'suggest.c',
)
