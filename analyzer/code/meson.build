analyzer_sources += files(
  'cfg_cache.c',
  'control_flow.c',
  'eval_context.c',
  'function_cfg.c',
  'function_code.c',
  'instruction.c',
  'iteration_delta.c',
  'pass_through.c',
  'pointer_chain.c',
  'ssa_terms.c',
  'stall.c',
  'strided_access.c',
)
