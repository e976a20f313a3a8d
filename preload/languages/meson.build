languages_sources = files(
  'python/attach.c',
  'python/code_objects.c',
  'python/frames.c',
  'python/pins.c',
  'python/pymalloc.c',
  'sbcl/attach.c',
  'sbcl/frame_rules.c',
  'sbcl/names.c',
)
