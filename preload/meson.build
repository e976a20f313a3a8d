# The analyzer parses the same settings, with the same code.
settings_sources = files('core/quantity.c', 'core/settings.c')
