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
  'analysis/analysis.c',
  'analysis/emulation.c',
  'analysis/operation_x86_64.c',
  'analysis/paths.c',
  'analysis/prologue.c',
  'caller.c',
  'frame.c',
  'loading/private_library.c',
  'loading/private_runtime.c',
  'lost_pointer.c',
  'memo.c',
  'reader.c',
  'rules/code_x86_64.c',
  'rules/rule.c',
  'rules/rule_cache.c',
  'rules/rule_search.c',
  'rules/symbolic.c',
  'rules/tables.c',
  'unwinder.c',
  'walk.c',
  'walk_cached.c',
)
