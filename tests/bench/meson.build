bench_programs = []

bench_programs += executable('bench_unwind', 'unwind.c',
  dependencies: [unwinder_dependency, dependency('libunwind')],
  override_options: unsanitized,
  build_by_default: false)

# The integration tests run this one too.
bench_programs += executable('check_analysis', 'check_analysis.c',
  dependencies: unwinder_dependency,
  override_options: unsanitized)

foreach name : ['fault_loop', 'lock_pair', 'malloc_loop', 'patterns', 'region_pair', 'resident']
  bench_programs += executable('bench_' + name, name + '.c',
    include_directories: root_include,
    dependencies: [cc.find_library('m'), dependency('threads')],
    build_by_default: false)
endforeach

# All of the analyzer is linked in, as code for the frames to lie in.
bench_programs += executable('bench_generate', 'generate.c', synthetic_dump_sources,
  link_whole: analyzer_library,
  dependencies: analyzer_dependency,
  build_by_default: false)

alias_target('bench', bench_programs)
