executable('bench_unwind', 'unwind.c', unwind_sources,
  include_directories: root_include,
  dependencies: [unwind_dependencies, dependency('libunwind')],
  build_by_default: false)

executable('check_analysis', 'check_analysis.c', unwind_sources,
  include_directories: root_include,
  dependencies: unwind_dependencies,
  build_by_default: false)
