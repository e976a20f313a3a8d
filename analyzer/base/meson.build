cc.has_header('uthash.h', required: true)

analyzer_sources += files(
  'alloc.c',
  'id_map.c',
  'name_ids.c',
  'parallel.c',
  'path.c',
  'warnings.c',
)
