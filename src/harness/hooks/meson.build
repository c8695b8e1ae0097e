# The hooks: small files that a harness loads, so that it reports its cases. They are installed beside the exact
# counter's tool, and perfward finds them from its own place.

hooks_dir = tool_dir / 'hooks'
hook_places = configuration_data()
hook_places.set_quoted('HOOKS_INSTALLED', fs.parent(tool_from_bindir) / 'hooks')
hook_places.set_quoted('HOOKS_IN_BUILD_TREE', 'src/harness/hooks')
generated += configure_file(output: 'places.h', configuration: hook_places)

hook_scripts = [
  # Python

  # JavaScript
  'perfward-node.cjs',

  # Java
  'PerfwardCases.java',

]
foreach name : hook_scripts
  configure_file(input: name, output: '@PLAINNAME@', copy: true, install_dir: hooks_dir)
endforeach
