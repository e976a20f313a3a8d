cc.has_header('uthash.h', required: true)

analyzer_sources += files(
  'alloc.c',
  'files.c',
  'histogram.c',
  'id_map.c',
  'library.c',
  'moment.c',
  'name_ids.c',
  'parallel.c',
  'path.c',
  'range_index.c',
  'range_map.c',
  'text.c',
  'units.c',
  'warnings.c',
)
