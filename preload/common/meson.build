# The analyzer is built from these too.
common_sources = files(
  'event.c',
  'event_names.c',
  'event_pmu.c',
  'quantity.c',
  'settings.c',
)
