# The unwinder by itself. It reads whole stacks, which no sanitizer would allow.
unsanitized = ['b_sanitize=none', 'optimization=2']
unwinder_dependency = declare_dependency(
  link_with: static_library('unwinder', unwind_sources, '../preload/core/next.c',
    include_directories: root_include,
    dependencies: unwind_dependencies,
    override_options: unsanitized),
  include_directories: root_include,
  dependencies: unwind_dependencies)

subdir('fuzz')

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  subdir('unit')
endif
subdir('bench')
