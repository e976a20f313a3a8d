# The analyzer parses the same settings, with the same code.
settings_sources = files('core/quantity.c', 'core/settings.c')
event_sources = files('events/event.c', 'events/event_names.c', 'events/event_pmu.c')
install_headers('include/profinj.h')
