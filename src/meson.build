subdir('vgtool')
subdir('region')
subdir('report')

rooms = {
  'allow': [
    'allow', 'parse', 'write',
  ],
  'baseline': [
    'actual', 'baseline', 'nearest', 'pin', 'route', 'tally', 'timeline',
  ],
  'bisect': [
    'bisect', 'line', 'output', 'search',
  ],
  'checkout': [
    'checkout',
  ],
  'config': [
    'config', 'keys', 'parse', 'project', 'sections', 'starter', 'values',
  ],
  'counter': [
    'cachegrind', 'counter', 'encoding', 'events', 'exact', 'native', 'none', 'perf', 'perf_counts',
    'valgrind',
  ],
  'display': [
    'escape', 'human', 'plot', 'table',
  ],
  'doctor': [
    'doctor', 'output', 'trials',
  ],
  'driver': [
    'automake', 'cargo', 'ctest', 'driver', 'meson', 'meson_configure', 'meson_test_setup', 'outcome',
    'prefix', 'test_index', 'test_target',
  ],
  'explain': [
    'callgrind', 'changes', 'costs', 'explain', 'output', 'perf',
  ],
  'flame': [
    'flame', 'stacks',
  ],
  'format': [
    'exporter', 'ghc_notes', 'ghc_perf', 'ghc_perf_source', 'github_action_benchmark', 'google_benchmark',
    'hyperfine', 'importer', 'perf', 'row', 'row_json', 'rts', 'run_note', 'samples_csv', 'samples_json',
    'statistics',
  ],
  'git': [
    'amend', 'discover', 'git', 'history', 'notes', 'remote', 'resolver', 'shallow', 'span_files',
    'span_messages', 'status', 'tips', 'worktree',
  ],
  'input': [
    'csv', 'fields', 'json', 'lines', 'numeral',
  ],
  'judge': [
    'accept', 'advice', 'allowances', 'check', 'compare', 'drift', 'excuses', 'history', 'idle', 'judging',
    'notices', 'past', 'policy', 'publish', 'reach', 'replay', 'results', 'select', 'suggest', 'traces',
    'withheld',
  ],
  'model': [
    'chronicle', 'run', 'series', 'unit', 'verdict',
  ],
  'perfstat': [
    'decimal', 'line_csv', 'line_json', 'rows', 'separator', 'totals',
  ],
  'plan': [
    'fields', 'plan', 'recipe', 'selection',
  ],
  'process': [
    'exec', 'guard', 'inherited', 'interrupt', 'launch', 'launch_wait', 'relay', 'spawn', 'tree',
  ],
  'profile': [
    'profile', 'sets',
  ],
  'report': [
    'chronicle', 'chronicle_json', 'columns', 'digest', 'github', 'json', 'junit', 'log', 'markdown', 'page',
    'replay', 'report', 'text', 'wording',
  ],
  'run': [
    'command', 'compiler', 'job', 'machine', 'metrics', 'naming', 'on_target', 'outputs', 'readings',
    'region', 'repeat', 'run', 'statistics', 'window_counter',
  ],
  'stats': [
    'basic', 'changes', 'drift', 'learned', 'level', 'noise', 'scale', 'sibling',
  ],
  'store': [
    'add', 'batch', 'each_run', 'journal', 'names', 'parts', 'query', 'revisions', 'samples', 'scan',
    'sorter', 'store',
  ],
  'suite': [
    'ini_tests', 'spool', 'suite', 'under_driver', 'wrapper',
  ],
  'sync': [
    'exchange', 'export', 'ghc_notes', 'import', 'prune', 'pull', 'push', 'retention',
  ],
  'target': [
    'command', 'link', 'measure', 'script', 'target',
  ],
  'util': [
    'arena', 'array', 'cpuinfo', 'diag', 'file', 'json', 'keyset', 'memory', 'number', 'option', 'shell',
    'term', 'text', 'variables',
  ],
  'watch': [
    'intervals', 'list', 'output', 'ratios', 'store', 'tables', 'watch',
  ],
  'window': [
    'absolute', 'always', 'budget', 'learned', 'percent', 'rules', 'window',
  ],
}

sources = []
foreach room, names : rooms
  foreach name : names
    sources += room / name + '.c'
  endforeach
endforeach

# Built once, for the program, the tests and the benchmarks.
includes = include_directories('.')
core_library = static_library('perfward-core', sources, generated,
  c_args: c_args, include_directories: [includes, root], dependencies: libraries)
core = declare_dependency(link_with: core_library, compile_args: c_args,
  include_directories: includes, dependencies: libraries)
