analyzer_sources = common_sources
analyzer_dependencies = [cc.find_library('m'), dependency('threads')]

# Each directory adds to the two lists above.
subdir('base')
subdir('arch')
subdir('dump')
subdir('symbols')
subdir('profile')
subdir('analyses/memory')
subdir('analyses/measure')
subdir('views/render')
subdir('cli')
subdir('code')
subdir('views/calls')
subdir('views/annotate')
subdir('views/compare')
subdir('analyses/diagnose')
subdir('views/findings')
subdir('views/report')
subdir('views/export')
subdir('views/watch')
subdir('cli/watch')
subdir('cli/launch')
subdir('cli/doctor')
subdir('cli/commands')

analyzer_library = static_library('analyzer', analyzer_sources,
  # Each kind of stack id is an enum. Flags of two enums may still share a word.
  c_args: cc.get_supported_arguments('-Werror=enum-conversion', '-Werror=enum-compare',
                                     '-Wno-enum-enum-conversion', '-Wno-enum-float-conversion'),
  include_directories: root_include,
  dependencies: analyzer_dependencies)
analyzer_dependency = declare_dependency(
  link_with: analyzer_library,
  include_directories: root_include,
  dependencies: analyzer_dependencies)

# The analyzer carries the Zydis that it was built with, so that an upgrade of the system's cannot
# break it. Meson would pad a shorter build_rpath with a name that the loader takes for a directory.
zydis_headers = run_command('objdump', '-p', decoder_paths['zydis'], check: true).stdout()
private_zydis = custom_target('private_zydis',
  input: decoder_paths['zydis'],
  output: zydis_headers.split('SONAME')[1].split()[0],
  command: ['install', '-m', '644', '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: get_option('libdir') / 'profinj')
private_libdir = '$ORIGIN' / libdir_from_bindir / 'profinj'
analyzer = executable('profinj', 'main.c',
  dependencies: analyzer_dependency,
  link_depends: private_zydis,
  build_rpath: '$ORIGIN:' + private_libdir,
  install_rpath: private_libdir,
  install: true)
