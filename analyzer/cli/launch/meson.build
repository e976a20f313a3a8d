# profinj finds its library relative to itself, so that an installed tree can be moved.
libdir = get_option('prefix') / get_option('libdir')
libdir_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), libdir,
  check: true).stdout().strip()

places = configuration_data()
places.set_quoted('LIBDIR', libdir)
places.set_quoted('LIBDIR_FROM_BINDIR', libdir_from_bindir)
configure_file(output: 'places.h', configuration: places)

analyzer_dependencies += dependency('libelf')
analyzer_sources += files(
  'child.c',
  'environment.c',
  'jit_variables.c',
  'launch.c',
  'library.c',
  'module_receiver.c',
  'repeat.c',
  'run_directory.c',
)
