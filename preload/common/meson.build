# The analyzer is built from these too.
common_sources = files(
  'event.c',
  'event_names.c',
  'event_pmu.c',
  'quantity.c',
  'settings.c',
)

# For every analyzer, and for the library of that architecture alone.
aarch64_sources = files('aarch64.c')
