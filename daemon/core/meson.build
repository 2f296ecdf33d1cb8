daemon_sources += files(
  'core.c',
  'log.c',
  'manager.c',
  'notify.c',
  'now.c',
  'once.c',
  'reload.c',
  'services.c',
  'thread.c',
  'worker.c',
)
