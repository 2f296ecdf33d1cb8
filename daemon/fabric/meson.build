daemon_sources += files(
  'explorer.c',
  'fabric.c',
  'local_port.c',
  'name_map_file.c',
  'schedule.c',
  'state.c',
  'subnets.c',
  'sweep.c',
  'sweep_job.c',
  'trace_job.c',
  'tracer.c',
  'visit.c',
)
