daemon_sources = []

subdir('core')
subdir('config')
subdir('sysfs')
subdir('mad')
subdir('ports')
subdir('verbs')
subdir('probe')
subdir('host')
subdir('fabric')
subdir('alerts')
subdir('store')
subdir('metrics')
subdir('socket')

daemon_needs = [lib_dep, dependency('threads')]
foreach name : ['libsystemd', 'libibumad', 'libibmad', 'libibverbs', 'inih', 'sqlite3']
  daemon_needs += dependency(name, include_type: 'system')
endforeach

daemon_dep = declare_dependency(
  link_with: static_library('daemon', daemon_sources, dependencies: daemon_needs),
  dependencies: daemon_needs,
)

executable('ibhealthd', 'main.c', dependencies: daemon_dep, install: true, install_dir: sbin_dir)
