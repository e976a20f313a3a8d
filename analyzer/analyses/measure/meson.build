analyzer_sources += files(
  'availability.c',
  'calls.c',
  'caveats.c',
  'compilation.c',
  'compiler_code.c',
  'counters.c',
  'distribution.c',
  'figures.c',
  'process_tree.c',
  'region_rows.c',
  'regions.c',
  'slowest_calls.c',
)
