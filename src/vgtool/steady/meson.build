# What --steady adds to the tool's core, and the internals of Valgrind that it replaces for that.
steady_sources = files('clock.c', 'cores.c', 'dispatcher.c', 'futex.c', 'random.c', 'steady.c', 'timers.c',
  'turns.c', 'waits.c')
steady_wrapped = ['vgModuleLocal_acquire_sched_lock', 'vgModuleLocal_release_sched_lock']
