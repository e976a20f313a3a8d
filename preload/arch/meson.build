arch_sources = files(
  'x86_64/code.c',
  'x86_64/decode.c',
  'x86_64/instrumented.c',
  'x86_64/operands.c',
  'x86_64/signal_frame.c',
  'x86_64/stack_switch.S',
)
