# clang has no __builtin_setjmp for aarch64.
if cc.get_id() != 'gcc'
  error('on aarch64, profinj builds only with gcc; set CC=gcc')
endif

arch_sources = files('code.c', 'decode.c', 'operands.c', 'signal_frame.c', 'stack_switch.S')
arch_sources += aarch64_sources
arch_decoders = []
# Pages may have 64 KB, and the library changes the protection of its own segments.
arch_link_args = ['-Wl,-z,max-page-size=0x10000,-z,common-page-size=0x10000']
