# profinj.h needs no link flag. The variable `library` is the path to preload.
import('pkgconfig').generate(
  name: 'profinj',
  description: 'Marks for regions, pauses and pools in a program that profinj profiles',
  variables: ['library=${prefix}' / get_option('libdir') / 'libprofinj.so'])

meson.add_install_script('register-library', libdir)
