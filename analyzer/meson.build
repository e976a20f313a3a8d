analyzer_sources = settings_sources
analyzer_dependencies = [cc.find_library('m'), dependency('threads')]

# Each directory adds to the two lists above.
subdir('base')
subdir('dump')
subdir('symbols')
subdir('profile')
subdir('memory')
subdir('measure')
subdir('render')
subdir('cli')
subdir('code')
subdir('calls')
subdir('annotate')
subdir('compare')
subdir('diagnose')
subdir('report')
subdir('export')
subdir('launch')
subdir('doctor')
subdir('commands')

analyzer_library = static_library('analyzer', analyzer_sources,
  include_directories: root_include,
  dependencies: analyzer_dependencies)
analyzer_dependency = declare_dependency(
  link_with: analyzer_library,
  include_directories: root_include,
  dependencies: analyzer_dependencies)

# It uses the copy of Zydis that the library carries. Meson would pad a shorter build_rpath with a
# name that the loader takes for a relative directory.
installed_decoders = '$ORIGIN' / libdir_from_bindir / 'profinj-decoders'
analyzer = executable('profinj', 'main.c',
  dependencies: analyzer_dependency,
  link_depends: decoders,
  build_rpath: '$ORIGIN/../preload/profinj-decoders:' + installed_decoders,
  install_rpath: installed_decoders,
  install: true)
