subdir('example')

install_subdir('.',
  install_dir: get_option('datadir') / 'doc/profinj',
  strip_directory: true,
  exclude_files: ['meson.build', 'example/meson.build'])
