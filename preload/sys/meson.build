sys_sources = files(
  'clock.c',
  'descriptors.c',
  'elf.c',
  'env.c',
  'link_maps.c',
  'loader.c',
  'memory.c',
  'memory_reader.c',
  'next.c',
  'text.c',
  'usage.c',
  'work_stack.c',
)
