analyzer_dependencies += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
# Capstone is loaded only to print aarch64 code, because it would slow every start.
cc.has_header('capstone/capstone.h', required: true)
analyzer_sources += aarch64_sources + files(
  'aarch64/aarch64.c',
  'aarch64/disassembly.c',
  'aarch64/operations.c',
  'aarch64/system_calls.c',
  'arch.c',
  'system_calls.c',
  'x86_64/instructions.c',
  'x86_64/system_calls.c',
  'x86_64/x86_64.c',
)
