arch_sources = files(
  'code.c',
  'decode.c',
  'operands.c',
  'signal_frame.c',
  'stack_switch.S',
  'system_call.c',
)
arch_decoders = ['zydis']
arch_link_args = []
