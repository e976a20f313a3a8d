analyzer_dependencies += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
analyzer_sources += files(
  'arch.c',
  'x86_64/instructions.c',
  'x86_64/system_calls.c',
  'x86_64/x86_64.c',
)
