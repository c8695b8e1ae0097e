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

wanted = get_option('exact').require(host_machine.system() == 'linux' and host_machine.cpu_family() == 'x86_64',
  error_message: 'the exact counter needs x86-64 Linux')
valgrind = dependency('valgrind', version: '>=3.18', required: wanted)
tool_places.set_quoted('VGTOOL_VALGRIND', valgrind.version())
generated += [handoff_sources, configure_file(output: 'places.h', configuration: tool_places)]
if not valgrind.found()
  subdir_done()
endif

# Valgrind's internals that the tool replaces, and those it only uses. Neither is a stable interface.
wrapped = [
  'LibVEX_Chain', 'LibVEX_Translate', 'LibVEX_UnChain', 'LibVEX_evCheckSzB', 'cprop_BB', 'do_deadcode_BB',
  'do_iropt_BB', 'do_minimal_initial_iropt_BB', 'emit_AMD64Instr', 'sanityCheckIRSB', 'amd64g_calculate_rflags_c',
  'amd64g_dirtyhelper_XRSTOR_COMPONENT_0', 'amd64g_dirtyhelper_XSAVE_COMPONENT_0',
  'amd64g_dirtyhelper_XRSTOR_COMPONENT_1_EXCLUDING_XMMREGS', 'amd64g_dirtyhelper_XSAVE_COMPONENT_1_EXCLUDING_XMMREGS',
  'h_generic_calc_MAddF32', 'h_generic_calc_MAddF64', 'vgPlain_disp_cp_chain_me_to_fastEP',
  'vgPlain_disp_cp_chain_me_to_slowEP', 'vgPlain_disp_cp_evcheck_fail', 'vgPlain_disp_cp_xassisted',
  'vgPlain_disp_run_translations',
  'vgPlain_am_mmap_anon_float_valgrind', 'vgPlain_debugLog', 'vgPlain_di_notify_mmap', 'vgPlain_do_syscall',
  'vgPlain_find_executable', 'vgPlain_getenv', 'vgPlain_init_log_xml_sinks', 'vgPlain_make_coredump',
  'vgPlain_mkstemp', 'vgPlain_pre_exec_check', 'vgPlain_sigaction', 'vgPlain_sigtimedwait_zero',
  'vgPlain_split_up_argv', 'vgPlain_unlink',
]
used = [
  'vgPlain_am_create_reservation', 'vgPlain_am_get_advisory_client_simple', 'vgPlain_am_mmap_anon_fixed_client',
  'vgPlain_brk_base', 'vgPlain_brk_limit',
  'vex_control', 'vgPlain_am_shared_mmap_file_float_valgrind', 'vgPlain_cl_exec_fd', 'vgPlain_client_auxv',
  'vgPlain_client_rlimit_data', 'vgPlain_client_rlimit_stack', 'vgPlain_discard_translations',
  'vgPlain_disp_cp_xindir', 'vgPlain_do_sys_sigaction', 'vgPlain_do_sys_sigprocmask', 'vgPlain_fd_hard_limit',
  'vgPlain_fd_soft_limit', 'vgPlain_in_generated_code', 'vgPlain_log_output_sink', 'vgPlain_mk_SysRes_Error',
  'vgPlain_mk_SysRes_Success', 'vgPlain_safe_fd', 'vgPlain_tt_fast',
]

valgrind_libdir = valgrind.get_variable('libdir') / 'valgrind'
load_address = valgrind.get_variable('valt_load_address')
tool_link_args = ['-static', '-nodefaultlibs', '-nostartfiles', '-fno-sanitize=all',
  '-Wl,-u,_start', '-Wl,--build-id=none', '-Wl,-Ttext-segment=' + load_address]
# By path and in a group: the archives need each other, and libgcc needs an abort() from the last.
archives = []
foreach name : ['coregrind', 'vex', 'gcc-sup']
  archive = valgrind_libdir / 'lib@0@-amd64-linux.a'.format(name)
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

executable(tool_name,
  'descriptors.c', 'emit.c', 'exec.c', 'exits.c', 'fault.c', 'files.c', 'fold.c', 'fpu.c', 'fpu_calls.c',
  'instrument.c', 'lookahead.c', 'main.c', 'memory.c', 'prune.c', 'quiet.c', 'simplify.c', 'slot.c', 'speed.c', 'sse.c',
  'startup.c', 'stop.c', 'unknown.c', 'vfork.c', 'x87.c', handoff_sources,
  c_args: strict_args + [
    '-isystem', valgrind.get_variable('includedir'),
    '-DVGA_amd64=1', '-DVGO_linux=1', '-DVGP_amd64_linux=1', '-DVGPV_amd64_linux_vanilla=1',
    '-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-fno-stack-protector', '-fno-builtin', '-fno-strict-aliasing',
    '-fno-pie', '-fno-sanitize=all', '-fno-lto'],
  include_directories: include_directories('..'),
  link_args: tool_link_args,
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'b_pgo=off', 'b_pie=false',
    'optimization=2'],
  install: true, install_dir: tool_dir)
install_data('COPYING', rename: 'COPYING.' + tool_name, install_dir: get_option('datadir') / 'doc/perfward')
