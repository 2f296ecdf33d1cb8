executable('socket-load', 'socket_load.c', dependencies: lib_dep)
executable('socket-floor', 'socket_floor.c', dependencies: lib_dep)
