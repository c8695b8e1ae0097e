fuzz_targets = static_library('fuzz-targets', 'target.c', 'counts.c', 'notes.c', 'reports.c', 'rules.c', 'runs.c',
  dependencies: core)

fuzz_replay = executable('fuzz-replay', 'replay.c', link_with: fuzz_targets, dependencies: core)
foreach name : ['allowances', 'config', 'events', 'ghc-notes', 'notes', 'perf', 'reports', 'rows', 'stacks',
  'statistics', 'tools', 'windows']
  test('corpus-' + name, fuzz_replay, args: [name, meson.current_source_dir() / 'corpus' / name], timeout: 300)
endforeach

# tools/fuzz builds it, with the coverage that libFuzzer steers by.
if cc.get_id() == 'clang'
  executable('fuzz', 'libfuzzer.c', link_with: fuzz_targets, dependencies: core,
    link_args: '-fsanitize=fuzzer', build_by_default: false)
endif
