# The fuzz target builds these on their own, with its instrumentation.
dump_sources = files(
  'chunks.c',
  'definitions.c',
  'dump.c',
  'modules.c',
  'paths.c',
  'replay.c',
  'stacks.c',
)
analyzer_sources += dump_sources
