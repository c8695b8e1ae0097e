units = [
  'allow', 'baseline', 'changes', 'config', 'cost_verdicts', 'counter', 'drift_measure', 'flame', 'formats',
  'judge', 'learned', 'parts', 'plan', 'ratio', 'report', 'run_note', 'shell', 'store', 'suite', 'symbols', 'util', 'window',
]

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  foreach unit : units
    name = 'test_' + unit
    test(name, executable(name, 'unit' / name + '.c', dependencies: [core, cmocka]),
      workdir: meson.project_source_root(), env: {'TEST_PERFWARD': perfward.full_path()}, depends: perfward, timeout: 120)
  endforeach
endif

subdir('fuzz')
