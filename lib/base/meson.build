lib_sources += files(
  'basics.c',
  'clock.c',
  'error.c',
  'fair_queue.c',
  'json.c',
  'parse.c',
  'spelling.c',
  'text.c',
)
