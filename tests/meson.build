# The unwinder by itself. It reads whole stacks, which no sanitizer would allow.
unsanitized = ['b_sanitize=none', 'optimization=2']
unwinder_dependency = declare_dependency(
  link_with: static_library('unwinder', common_sources, arch_sources, sys_sources, unwind_sources,
    include_directories: library_include,
    override_options: unsanitized),
  include_directories: library_include)

# The build fails if the library cannot use the decoders that it carries.
custom_target('decoders_checked',
  command: [executable('check_decoders', 'check_decoders.c',
    dependencies: unwinder_dependency,
    override_options: unsanitized)],
  capture: true,
  output: 'decoders_checked',
  build_by_default: true)

subdir('fuzz')

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  subdir('unit')
endif
subdir('bench')
