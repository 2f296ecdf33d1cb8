daemon_tests += {'agent': files('test_agent.c'), 'decode': files('test_decode.c')}

shared_module(
  'umad-faults',
  files('../../scenarios/faults/umad_faults.c'),
  name_prefix: '',
  c_args: '-fno-sanitize=all',
  dependencies: dependency('libibumad'),
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)
