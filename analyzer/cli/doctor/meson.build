# The workload is embedded in profinj as data, so that stripping an installation leaves its DWARF.
doctor_workload = executable('workload', 'workload.c',
  include_directories: root_include,
  c_args: ['-O2', '-g', '-fomit-frame-pointer', '-fno-optimize-sibling-calls'],
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'])

analyzer_sources += custom_target(input: doctor_workload, output: 'workload_bytes.h',
  command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
  capture: true)
analyzer_sources += files(
  'check_text.c',
  'examine.c',
  'scratch.c',
)
