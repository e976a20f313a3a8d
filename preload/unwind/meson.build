# The decoders are mapped at run time and never linked, so the build only notes where they are.
unwind_paths = []
foreach name, library : {'LIBUNWIND': 'libunwind-x86_64.so', 'ZYDIS': 'libZydis.so'}
  link = run_command(cc.cmd_array(), '-print-file-name=' + library, check: true).stdout().strip()
  if not import('fs').is_file(link)
    error(library + ' was not found; install libunwind-dev and libzydis-dev')
  endif
  file = run_command('realpath', link, check: true).stdout().strip()
  dynamic = run_command('objdump', '-p', file, check: true).stdout()
  soname = dynamic.split('SONAME')[1].split()[0]
  unwind_paths += '-D@0@_PATH="@1@"'.format(name, import('fs').parent(file) / soname)
endforeach

unwind_dependencies = [declare_dependency(compile_args: unwind_paths)]
unwind_sources = files(
  'analysis.c',
  'caller.c',
  'code_x86_64.c',
  'emulation.c',
  'frame.c',
  'lost_pointer.c',
  'memo.c',
  'operation_x86_64.c',
  'private_library.c',
  'private_runtime.c',
  'prologue.c',
  'reader.c',
  'rule.c',
  'rule_cache.c',
  'rule_search.c',
  'symbolic.c',
  'tables.c',
  'unwinder.c',
  'walk.c',
  'walk_cached.c',
)
