# Each name is a file test_NAME.c, linked with the analyzer.
unit_tests = [
  'arch',
  'function_name',
  'render',
  'jit_maps',
  'names',
  'memory',
  'python',
]

# These loops, and some of the unwinder's tests, are written in assembly.
is_x86_64 = host_machine.cpu_family() == 'x86_64'
unit_tests += is_x86_64 ? ['loops'] : []

foreach name : unit_tests
  test(name, executable('test_' + name, 'test_@0@.c'.format(name),
    dependencies: [analyzer_dependency, cmocka],
    build_by_default: false))
endforeach

# The integration tests compare its output with that of llvm-symbolizer.
executable('symbolize', 'symbolize.c', dependencies: analyzer_dependency)

test('dump_reader', executable('test_dump_reader', 'test_dump_reader.c', exercise_sources,
  dependencies: [analyzer_dependency, cmocka],
  build_by_default: false))

test('checkpoint', executable('test_checkpoint', 'test_checkpoint.c', synthetic_dump_sources,
  dependencies: [analyzer_dependency, cmocka],
  build_by_default: false))

test('measuring', executable('test_measuring', 'test_measuring.c',
  '../../preload/sources/calls/function_names.c',
  dependencies: [analyzer_dependency, cmocka],
  build_by_default: false))

test('key_table', executable('test_key_table', 'test_key_table.c',
  dependencies: [unwinder_dependency, cmocka, dependency('threads')],
  override_options: unsanitized,
  build_by_default: false))

test('repeats', executable('test_repeats', 'test_repeats.c',
  '../../preload/sources/heap/repeats.c',
  dependencies: [unwinder_dependency, cmocka],
  override_options: unsanitized,
  build_by_default: false))

subdir('unwind')
