daemon_tests += {
  'agent': files('test_agent.c'),
  'decode': files('test_decode.c'),
  'partition': files('test_partition.c'),
}
