fuzz_targets += {
  'answer': {'sources': files('answer.c'), 'needs': client_dep, 'seeds': 'client/answers'},
  'from': {'sources': files('from.c', 'mutate.c'), 'needs': client_dep, 'seeds': 'client/seeds'},
  'command-line': {'sources': files('command_line.c'), 'needs': client_dep, 'seeds': 'client/words'},
}
