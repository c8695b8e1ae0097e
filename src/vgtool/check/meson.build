# Programs of known count or known result, and the checker that runs them through each build of the tool.

counted = {
  'amd64': ['crash', 'crossing', 'deep', 'family', 'far', 'flags', 'repeat', 'resume', 'rewrite', 'shortcut', 'threads'],
  'arm64': ['atomic', 'crash', 'deep', 'family', 'resume', 'rewrite', 'shortcut', 'threads'],
}
known_programs = []
foreach name : counted[cpu]
  source = cpu / name + '.S'
  known_programs += [
    executable(name, source, c_args: '-fno-pie', link_args: ['-nostdlib', '-static'], override_options: plain_build),
    fs.read(source).split('# Instructions:')[1].strip()]
endforeach
foreach name : ['arithmetic', 'floats']
  known_programs += [
    executable(name, name + '.c', c_args: c_args + ['-frounding-math', '-fno-tree-vectorize'], dependencies: maths,
      override_options: plain_build),
    '0']
endforeach

checker = executable('check', 'check.c', handoff_sources, c_args: c_args,
  include_directories: include_directories('../..'), override_options: plain_build)
if not meson.is_cross_build()
  foreach part, tool : tools
    test('exact_' + part, checker, args: [tool, known_programs], timeout: 300)
  endforeach
endif
