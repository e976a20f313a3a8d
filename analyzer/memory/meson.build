analyzer_sources += files(
  'block_table.c',
  'frames.c',
  'heap.c',
  'heap_mappings.c',
  'heap_metrics.c',
  'range_map.c',
)
