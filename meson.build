project('perfward', 'c',
  version: '0.2.0',
  license: ['MIT', 'GPL-2.0-or-later'],
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

# A project that takes us in for the region header needs none of the libraries.
if meson.is_subproject()
  subdir('src/region')
  subdir_done()
endif

cc = meson.get_compiler('c')

strict_args = cc.get_supported_arguments(
  '-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wold-style-definition',
  '-Wwrite-strings', '-Wundef', '-Wvla', '-Wpointer-arith', '-Wimplicit-fallthrough', '-Wfloat-conversion',
  '-Wduplicated-cond', '-Wlogical-op', '-Wno-missing-field-initializers', '-Wno-format-truncation')
# The bounds of a percent window are defined operation by operation, so no fused multiply-add.
c_args = strict_args + ['-D_GNU_SOURCE', '-ffp-contract=off',
  '-DPERFWARD_VERSION="@0@"'.format(meson.project_version())]

maths = cc.find_library('m')
libraries = [maths, dependency('smartcols')]
dependency('sqlite3', version: '>=3.31')

# Every wrapped test pays for perfward's start, and loading these as shared libraries is a sixth of that.
# Linking one function shows that an archive can serve.
foreach name, function : {'csv': 'csv_init', 'jansson': 'json_loads', 'sqlite3': 'sqlite3_open'}
  shared = name == 'csv' ? cc.find_library(name) : dependency(name)
  archive = cc.find_library(name, static: true, required: false)
  if get_option('static_libraries') and archive.found() and cc.has_function(function, dependencies: [archive, maths])
    libraries = [archive, shared.partial_dependency(compile_args: true)] + libraries
  else
    libraries = [shared] + libraries
  endif
endforeach

fs = import('fs')
root = include_directories('.')
generated = []
subdir('schema')
subdir('src')

commands = []
foreach name : [
  'accept', 'bisect', 'check', 'check_options', 'comment', 'compare', 'complete', 'doctor', 'explain', 'export', 'gate',
  'gate_at', 'gate_base', 'gate_company', 'gate_explain', 'gate_explain_time', 'gate_full', 'gate_paired', 'gate_retry',
  'help', 'history_options', 'import', 'init', 'log', 'main', 'options',
  'parse', 'profile', 'project_options', 'prune', 'pull', 'push', 'recording', 'replay', 'report', 'rerun',
  'rerun_paired', 'rerun_plan', 'run', 'sharing', 'target_options', 'time', 'watch', 'wrap', 'wrapping',
]
  commands += 'cmd' / name + '.c'
endforeach
perfward = executable('perfward', commands, dependencies: core, link_args: '-Wl,-z,now', install: true)

subdir('completions')
subdir('docs')
subdir('tests')
foreach name : ['learned', 'pairing', 'report']
  executable('bench-' + name, 'bench' / name + '.c', dependencies: core)
endforeach

# It stands beside perfward, and so finds the exact counter's tool as that does.
executable('print-attribution', 'tests/e2e/print_attribution.c', dependencies: core)
