analyzer_sources += files(
  'chunks.c',
  'decode.c',
  'definitions.c',
  'dump.c',
  'merge.c',
  'modules.c',
  'paths.c',
  'replay.c',
  'stacks.c',
)
