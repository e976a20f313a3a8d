cc.has_header('uthash.h', required: true)

analyzer_sources += files(
  'alloc.c',
  'warnings.c',
)
