# The copies of libunwind and Zydis that profinj carries. An upgrade of the system's does not affect
# them. They are in profinj-decoders/ beside libprofinj.so, in the build tree as in an installation.
fs = import('fs')
decoders = []
decoder_arguments = []
foreach name, file : {'libunwind': 'libunwind-x86_64.so', 'zydis': 'libZydis.so'}
  package = name == 'zydis' ? 'libzydis-dev' : 'libunwind-dev'
  path = run_command(cc.cmd_array(), '-print-file-name=' + file, check: true).stdout().strip()
  if not fs.is_file(path)
    error('@0@ was not found; install @1@'.format(file, package))
  endif
  soname = run_command('objdump', '-p', path, check: true).stdout().split('SONAME')[1].split()[0]
  decoder_arguments += '-D@0@_FILE="@1@"'.format(name.to_upper(), soname)
  decoders += custom_target(name,
    input: path,
    output: soname,
    command: ['install', '-m', '644', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: get_option('libdir') / 'profinj-decoders')

  notices = []
  foreach notice : ['doc' / package / 'copyright', 'licenses' / name / 'COPYING',
                    'licenses' / name / 'LICENSE']
    notices += fs.is_file('/usr/share' / notice) ? ['/usr/share' / notice] : []
  endforeach
  if notices.length() == 0
    warning('no licence notice of @0@ was found; add it if you distribute this build'.format(name))
  else
    install_data(run_command('realpath', notices[0], check: true).stdout().strip(),
      rename: name + '.txt',
      install_dir: get_option('datadir') / 'doc/profinj/licenses')
  endif
endforeach
decoder_build_directory = meson.current_build_dir()
