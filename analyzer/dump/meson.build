analyzer_sources += files(
  'chunks.c',
  'definitions.c',
  'dump.c',
  'fields.c',
  'merge.c',
  'modules.c',
  'paths.c',
  'replay.c',
  'stacks.c',
)
