synthetic_dump_sources = files('synthetic_dump.c')
exercise_sources = synthetic_dump_sources + files('exercise.c')

# Needs clang and the flags that scripts/fuzz passes.
executable('fuzz_dump', 'fuzz_dump.c', exercise_sources,
  dependencies: analyzer_dependency,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false)
