analyzer_sources += files(
  'chunks.c',
  'decode.c',
  'definitions.c',
  'dump.c',
  'history.c',
  'merge.c',
  'modules.c',
  'paths.c',
  'replay.c',
  'restate.c',
  'ring.c',
  'stacks.c',
)
