# Only the headers of libcurl and ncurses are needed here. The commands load them when they start.
analyzer_sources += files(
  'pyroscope.c',
  'screen.c',
)
