# The decoders are embedded in libprofinj.so, so it depends on no other file. The analyzer carries
# Zydis on every architecture.
fs = import('fs')
embed_library = find_program('embed_library.py')
decoder_paths = {}
libunwind_file = 'libunwind-@0@.so'.format(host_machine.cpu_family())
decoder_images = []
shared_files = meson.get_external_property('sys_root', '') + '/usr/share'
foreach name, file : {'libunwind': libunwind_file, 'zydis': 'libZydis.so'}
  package = name == 'zydis' ? 'libzydis-dev' : 'libunwind-dev'
  path = run_command(cc.cmd_array(), '-print-file-name=' + file, check: true).stdout().strip()
  if not fs.is_file(path)
    error('@0@ was not found; install @1@'.format(file, package))
  endif
  decoder_paths += {name: path}
  if name == 'libunwind' or name in arch_decoders
    decoder_images += custom_target(name,
      input: path,
      output: name + '.S',
      command: [embed_library, name, '@INPUT@'],
      capture: true)
  endif

  notices = []
  foreach notice : ['doc' / package / 'copyright', 'licenses' / name / 'COPYING',
                    'licenses' / name / 'LICENSE']
    notices += fs.is_file(shared_files / notice) ? [shared_files / notice] : []
  endforeach
  if notices.length() == 0
    warning('no licence notice of @0@ was found; add it if you distribute this build'.format(name))
  else
    install_data(run_command('realpath', notices[0], check: true).stdout().strip(),
      rename: name + '.txt',
      install_dir: get_option('datadir') / 'doc/profinj/licenses')
  endif
endforeach
