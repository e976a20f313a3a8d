languages_sources = files(
  'python/attach.c',
  'python/code_objects.c',
  'python/frames.c',
  'python/pymalloc.c',
)
