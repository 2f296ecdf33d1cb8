machine_dep = declare_dependency(compile_args: '-DMACHINE="@0@/machine"'.format(meson.current_source_dir()))

fuzz_targets += {
  'methods': {'sources': files('fuzz_methods.c'), 'needs': [daemon_dep, machine_dep], 'seeds': 'socket/calls'},
  'request': {'sources': files('fuzz_request.c') + sample_methods, 'needs': daemon_dep, 'seeds': 'socket/seeds'},
}
