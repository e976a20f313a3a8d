# The analyzer parses the same settings, with the same code.
settings_sources = files('core/quantity.c', 'core/settings.c')

subdir('unwind')

library_sources = settings_sources + unwind_sources + files(
  'core/clock.c',
  'core/descriptors.c',
  'core/environment.c',
  'core/farewell.c',
  'core/machine_x86_64.S',
  'core/memory.c',
  'core/message.c',
  'core/next.c',
  'core/perf.c',
  'core/process.c',
  'core/run_name.c',
  'core/text.c',
  'core/thread.c',
  'core/thread_life.c',
  'core/usage.c',
  'core/variables.c',
  'core/window.c',
  'dump/directory.c',
  'dump/file.c',
  'dump/module_facts.c',
  'dump/modules.c',
  'dump/stacks.c',
  'dump/writer.c',
  'hooks/close.c',
  'hooks/control.c',
  'hooks/dlclose.c',
  'hooks/exec.c',
  'hooks/exit.c',
  'hooks/malloc.c',
  'hooks/mmap.c',
  'hooks/new.c',
  'hooks/sigaction.c',
  'hooks/sigmask.c',
  'hooks/thread.c',
  'signals/altstack.c',
  'signals/claim.c',
  'signals/frame_x86_64.c',
  'signals/handler.c',
  'signals/mask.c',
  'signals/timer.c',
  'sources/cpu.c',
  'sources/fault_period.c',
  'sources/faults.c',
  'sources/heap.c',
  'sources/heap_blocks.c',
  'sources/mappings.c',
  'sources/operands_x86_64.c',
  'sources/registers.c',
  'sources/source.c',
  'sources/status.c',
)

# Handlers are entered by a jump, which a shadow stack forbids. Lazy binding would run the loader
# inside a handler. The exported symbols' table is written to at the start, so code keeps off its
# pages. Hooks must end in tail calls, whatever the build type.
library = shared_library('profinj', library_sources,
  include_directories: root_include,
  dependencies: unwind_dependencies,
  c_args: ['-O2', '-fcf-protection=none', '-fno-plt', '-fno-semantic-interposition',
           '-fno-stack-protector', '-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS'],
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-z,separate-code', '-Wl,-Bsymbolic-functions',
              '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true)
event_sources = files('events/event.c', 'events/event_names.c', 'events/event_pmu.c')
install_headers('include/profinj.h')
