thread_sources = files(
  'altstack.c',
  'interrupt.c',
  'perf.c',
  'signal_actions.c',
  'signal_frame.c',
  'signal_mask.c',
  'similar_threads.c',
  'thread.c',
  'timer.c',
  'window.c',
)
