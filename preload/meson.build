# The second folder has the headers that arch/arch.h includes.
library_include = [root_include, include_directories('arch' / host_machine.cpu_family())]

# The layers, lowest first.
subdir('common')
subdir('arch')
subdir('sys')
subdir('unwind')
subdir('dump')
subdir('thread')
subdir('sources')
subdir('languages')
subdir('runtime')

library_sources = [common_sources, arch_sources, sys_sources, unwind_sources, dump_sources,
                   thread_sources, sources_sources, languages_sources, runtime_sources]

# Handlers are entered by a jump, which a shadow stack forbids. Lazy binding would run the loader
# inside a handler. The exported symbols' table is written to at the start, so code keeps off its
# pages. Hooks must end in tail calls, whatever the build type. Before glibc 2.34, hooks forward to
# libpthread, libdl and librt, which the program may lack or load later; since then those are empty.
# Sorting by alignment puts the small variables in few pages, apart from the large tables.
library = shared_library('profinj', library_sources,
  include_directories: library_include,
  implicit_include_directories: false, # or sys/ would hide the headers of the system
  dependencies: [cc.find_library('iberty', static: true)],
  c_args: ['-O2', '-fcf-protection=none', '-fno-plt', '-fno-semantic-interposition',
           '-fno-stack-protector', '-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS',
           '-fdata-sections'],
  link_args: ['-Wl,-z,now,-z,relro', '-Wl,-z,nodelete', '-Wl,-z,separate-code',
              '-Wl,--sort-section=alignment', '-Wl,-Bsymbolic-functions', '-Wl,--exclude-libs,ALL',
              '-Wl,--push-state,--no-as-needed,-lpthread,-ldl,-lrt,--pop-state',
              '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'] + arch_link_args,
  link_depends: 'exports.map',
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true)
install_headers('include/profinj.h')
