# The Valgrind tool behind the exact counter. It links Valgrind, so it is an executable of its own, under the GPL.

tool_name = 'perfward-exact'
tool_dir = get_option('libexecdir') / 'perfward'
handoff_sources = files('handoff/handoff.c', 'handoff/program.c')

# perfward finds the tool from its own place, so an installation can be moved.
tool_from_bindir = run_command('realpath', '-ms', '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / tool_dir / tool_name, check: true).stdout().strip()
tool_places = configuration_data()
tool_places.set_quoted('VGTOOL_INSTALLED', tool_from_bindir)
tool_places.set_quoted('VGTOOL_IN_BUILD_TREE', 'src/vgtool' / tool_name)

cpu = {'x86_64': 'amd64', 'aarch64': 'arm64'}.get(host_machine.cpu_family(), '')
wanted = get_option('exact').require(host_machine.system() == 'linux' and cpu != '',
  error_message: 'the exact counter needs Linux on x86-64 or arm64')
valgrind = dependency('valgrind', version: '>=3.18', required: wanted)
tool_places.set_quoted('VGTOOL_VALGRIND', valgrind.version())
generated += [handoff_sources, configure_file(output: 'places.h', configuration: tool_places)]
generated += configure_file(output: 'syscall_names.h', capture: true,
  command: [find_program('list-syscalls'), cc.cmd_array(), get_option('c_args')])
if not valgrind.found()
  subdir_done()
endif

subdir('attribution')
subdir('costs')
subdir('steady')

# Valgrind's internals that the tool replaces, and those it only uses. Neither is a stable interface.
wrapped = [
  'LibVEX_Translate', 'cprop_BB', 'do_minimal_initial_iropt_BB', 'sanityCheckIRSB',
  'vgPlain_am_mmap_anon_float_valgrind', 'vgPlain_debugLog',
  'vgPlain_di_notify_mmap', 'vgPlain_do_syscall', 'vgPlain_find_executable', 'vgPlain_getenv',
  'vgPlain_init_log_xml_sinks', 'vgPlain_make_coredump', 'vgPlain_mkstemp',
  'vgPlain_sigaction', 'vgPlain_sigtimedwait_zero', 'vgPlain_split_up_argv', 'vgPlain_unlink',
] + steady_wrapped
used = [
  'vex_control', 'vgPlain_am_create_reservation', 'vgPlain_am_get_advisory_client_simple',
  'vgPlain_am_mmap_anon_fixed_client', 'vgPlain_am_shared_mmap_file_float_valgrind', 'vgPlain_brk_base',
  'vgPlain_brk_limit', 'vgPlain_cl_exec_fd', 'vgPlain_client_auxv', 'vgPlain_discard_translations',
  'vgPlain_do_sys_sigaction', 'vgPlain_do_sys_sigprocmask', 'vgPlain_extend_stack', 'vgPlain_fd_hard_limit',
  'vgPlain_fd_soft_limit', 'vgPlain_in_generated_code', 'vgPlain_log_output_sink', 'vgPlain_mk_SysRes_Success',
  'vgPlain_poll_signals', 'vgPlain_safe_fd',
]

valgrind_libdir = valgrind.get_variable('libdir') / 'valgrind'
load_address = valgrind.get_variable('valt_load_address')
tool_link_args = ['-static', '-nodefaultlibs', '-nostartfiles', '-fno-sanitize=all',
  '-Wl,-u,_start', '-Wl,--build-id=none', '-Wl,-Ttext-segment=' + load_address]
# By path and in a group: the archives need each other, and libgcc needs an abort() from the last.
archives = []
foreach name : ['coregrind', 'vex', 'gcc-sup']
  archive = valgrind_libdir / 'lib@0@-@1@-linux.a'.format(name, cpu)
  archives += fs.is_file(archive) ? [archive] : []
endforeach
tool_link_args += ['-Wl,--start-group', archives, '-lgcc', '-Wl,--end-group']

required_symbols = []
foreach symbol : wrapped + used
  required_symbols += '-Wl,--require-defined=' + symbol
endforeach
if not cc.links('void *vgPlain_tl_pre_clo_init;', args: tool_link_args + required_symbols,
    name: 'the internals of Valgrind ' + valgrind.version())
  lack = 'Valgrind @0@ lacks internals that the exact counter needs (see meson-log.txt)'.format(valgrind.version())
  if wanted.enabled()
    error(lack)
  endif
  warning(lack + ': cachegrind will stand in')
  subdir_done()
endif

foreach symbol : wrapped
  tool_link_args += '-Wl,--wrap=' + symbol
endforeach

# Neither the tool nor what checks it can be built with a sanitizer, or for a profile.
plain_build = ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'b_pgo=off', 'b_pie=false', 'optimization=2']
tool_build = {
  'c_args': strict_args + cc.get_supported_arguments(cpu == 'arm64' ? '-mno-outline-atomics' : []) + [
    '-isystem', valgrind.get_variable('includedir'), '-DVGO_linux=1', '-DVGA_@0@=1'.format(cpu),
    '-DVGP_@0@_linux=1'.format(cpu), '-DVGPV_@0@_linux_vanilla=1'.format(cpu),
    '-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-fno-stack-protector', '-fno-builtin', '-fno-strict-aliasing',
    '-fno-pie', '-fno-sanitize=all', '-fno-lto'],
  'include_directories': include_directories('..'),
  'link_args': tool_link_args,
  'override_options': plain_build,
}
core_sources = files(
  'channel.c',
  'code.c', 'descriptors.c', 'exec.c', 'fault.c', 'files.c', 'instrument.c', 'limits.c', 'main.c', 'memory.c',
  'quiet.c', 'seccomp.c', 'self.c', 'signals.c', 'slot.c', 'startup.c', 'stop.c', 'syscalls.c', 'translate.c',
  'unknown.c', 'vfork.c', cpu / 'cpu.c') + handoff_sources + attribution_sources + costs_sources + steady_sources
if cpu == 'arm64'
  core_sources += files('arm64/floats.c')
endif

# The tuned part calls these while the vector registers hold the program's values.
frugal_sources = heap_sources + tracking_sources
frugal_objects = static_library('frugal', frugal_sources, c_args: tool_build['c_args'] + '-mgeneral-regs-only', pic: false,
  include_directories: tool_build['include_directories'], override_options: plain_build).extract_objects(frugal_sources)
core_tool = executable(tool_name + '-core', core_sources, 'untuned.c', objects: frugal_objects, kwargs: tool_build)
tools = {'core': core_tool}
if cpu == 'amd64'
  tools += {'tuned': executable(tool_name + '-tuned',
    'amd64/attribute.c', 'amd64/cache.c', 'amd64/copy.c', 'amd64/decode.c', 'amd64/emit.c', 'amd64/observe.c',
    'amd64/run.c',
    objects: [core_tool.extract_objects(core_sources), frugal_objects], kwargs: tool_build)}
endif

subdir('check')

# The checks decide whether there is a tool at all, so what is installed is whatever this folder then holds.
kept = meson.current_build_dir() / 'kept'
run_command('install', '-D', '/dev/null', kept / 'never-empty', check: true)
if meson.is_cross_build()
  warning('a cross build cannot check the exact counter, and takes its core: see docs/exact.md')
  trial = ['', core_tool, 'true']
else
  trial = [tools.get('tuned', ''), core_tool, checker, known_programs]
endif
custom_target(tool_name, output: tool_name, build_by_default: true,
  command: [find_program('check/choose'), '@OUTPUT@', kept, wanted.enabled() ? 'required' : 'optional', trial])
install_subdir(kept, install_dir: tool_dir, strip_directory: true, exclude_files: 'never-empty')
install_data('COPYING', rename: 'COPYING.' + tool_name, install_dir: get_option('datadir') / 'doc/perfward')
