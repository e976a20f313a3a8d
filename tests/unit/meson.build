# Each name is a file test_NAME.c, linked with the analyzer.
unit_tests = [
]

foreach name : unit_tests
  test(name, executable('test_' + name, 'test_@0@.c'.format(name),
    dependencies: [analyzer_dependency, cmocka],
    build_by_default: false))
endforeach
