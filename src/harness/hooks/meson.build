# The hooks: small files that a harness loads, so that it reports its cases. They are installed beside the exact
# counter's tool, and perfward finds them from its own place.

hooks_dir = tool_dir / 'hooks'
hook_places = configuration_data()
hook_places.set_quoted('HOOKS_INSTALLED', fs.parent(tool_from_bindir) / 'hooks')
hook_places.set_quoted('HOOKS_IN_BUILD_TREE', 'src/harness/hooks')
generated += configure_file(output: 'places.h', configuration: hook_places)

hook_scripts = [
  # Python
  'perfward_pytest.py',
  'perfward_pytest_paths.py',

  # JavaScript
  'perfward-node.cjs',

  # Java
  'PerfwardCases.java',

]
foreach name : hook_scripts
  configure_file(input: name, output: '@PLAINNAME@', copy: true, install_dir: hooks_dir)
endforeach

hook_modules = {'python_heap': []}
foreach name : ['criterion', 'google_benchmark', 'googletest', 'probe']
  hook_modules += {name: ['heap.c', 'preload.c']}
endforeach

# These are loaded into other programs, so they must not need a sanitizer's runtime. An exception may pass through.
foreach name, shared_sources : hook_modules
  shared_module(name, name + '.c', shared_sources, name_prefix: '', gnu_symbol_visibility: 'hidden',
    c_args: c_args + ['-fexceptions', '-fno-sanitize=all'], link_args: ['-fno-sanitize=all', '-Wl,-z,now'],
    dependencies: [cc.find_library('dl', required: false), dependency('threads')],
    override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'b_pgo=off', 'optimization=2'],
    install: true, install_dir: hooks_dir)
endforeach
