subdir('loading')

unwind_sources = decoder_images + files(
  'analysis/analysis.c',
  'analysis/decoder.c',
  'analysis/emulation.c',
  'analysis/paths.c',
  'analysis/prologue.c',
  'caller.c',
  'frame.c',
  'frame_pointer_search.c',
  'loading/private_library.c',
  'loading/private_runtime.c',
  'memo.c',
  'rule_search.c',
  'rules/rule.c',
  'rules/rule_cache.c',
  'rules/symbolic.c',
  'rules/tables.c',
  'unwinder.c',
  'walk.c',
  'walk_cached.c',
)
