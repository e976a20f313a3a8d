analyzer_dependencies += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
analyzer_sources += files(
  'function_code.c',
  'instruction_x86_64.c',
)
