daemon_sources += files(
  'batch.c',
  'database.c',
  'events.c',
  'followers.c',
  'history.c',
  'history_query.c',
  'queries.c',
  'recorder.c',
  'store.c',
  'tables.c',
  'trim.c',
)
