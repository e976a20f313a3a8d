dump_sources = files(
  'decoder_failures.c',
  'directory.c',
  'file.c',
  'live.c',
  'message.c',
  'module_info.c',
  'modules.c',
  'script_code.c',
  'stacks.c',
  'writer.c',
)
