analyzer_dependencies += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
analyzer_sources += files(
  'cfg_cache.c',
  'control_flow.c',
  'eval_context.c',
  'function_cfg.c',
  'function_code.c',
  'instruction_x86_64.c',
  'iteration_delta.c',
  'operation_x86_64.c',
  'pointer_chain.c',
  'ssa_terms.c',
  'stall.c',
  'strided_access.c',
)
