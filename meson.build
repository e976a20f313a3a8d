project('profinj', 'c',
  version: '0.1.0',
  meson_version: '>= 0.63',
  # Meson's own choice of libdir may be lib64, where Debian's loader does not look.
  default_options: ['buildtype=debugoptimized', 'c_std=gnu11', 'warning_level=2', 'libdir=lib'])

cc = meson.get_compiler('c')

if host_machine.system() != 'linux' or host_machine.cpu_family() not in ['x86_64', 'aarch64']
  error('profinj supports Linux on x86-64 and aarch64 only; this is @0@ on @1@'.format(
    host_machine.system(), host_machine.cpu_family()))
endif

add_project_arguments(
  '-D_GNU_SOURCE', '-DPROFINJ_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
  language: 'c')

# Headers are included by their path from here: "preload/common/format.h".
root_include = include_directories('.')

subdir('preload')
subdir('analyzer')
subdir('analyzer/cli/manual')
subdir('docs')
subdir('scripts/packaging')
subdir('tests')
