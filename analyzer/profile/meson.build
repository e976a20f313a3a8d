system_call_names = custom_target('system_call_names',
  output: 'system_call_names.inc',
  command: [find_program('list-system-calls'), cc.cmd_array()],
  capture: true)

analyzer_sources += system_call_names
analyzer_sources += files(
  'accounting.c',
  'coverage.c',
  'filter.c',
  'load.c',
  'loader_stacks.c',
  'merged_tree.c',
  'metrics.c',
  'nodes.c',
  'observers.c',
  'process.c',
  'profile.c',
  'region_tree.c',
  'row_tree.c',
  'rows.c',
  'samples.c',
  'series.c',
  'stack_pairs.c',
)
