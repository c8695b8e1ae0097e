subdir('vgtool')
subdir('region')
subdir('history')
subdir('harness/hooks')

# Only the headers of elfutils are needed here: its libraries are loaded when names are wanted.
readers_of_binaries = ['without_elfutils']
if cc.has_header('elfutils/libdwfl.h', required: get_option('elfutils'))
  readers_of_binaries = ['binary', 'debug_info', 'elfutils', 'go', 'haskell', 'in_file', 'plt', 'symtab', 'variants']
  if not cc.has_function('dlopen')
    libraries += cc.find_library('dl')
  endif
endif

rooms = {
  'allow': [
    'allow', 'blocks', 'lines', 'parse', 'write',
  ],
  'baseline': [
    'ancestry', 'base', 'baseline', 'pin', 'regroup', 'rename', 'service', 'spread', 'unsteady', 'value', 'value_reader',
  ],
  'bisect': [
    'bisect', 'commits', 'output', 'search',
  ],
  'cases': [
    'apart', 'cases', 'difference',
  ],
  'checkout': [
    'checkout', 'stale',
  ],
  'config': [
    'config', 'keys', 'parse', 'project', 'sections', 'starter', 'values',
  ],
  'counter': [
    'attribution', 'cachegrind', 'counter', 'encoding', 'events', 'exact', 'exact_attribution',
    'exact_costs', 'exact_gaps',
    'mappings', 'native', 'none', 'perf',
    'perf_counts', 'raw_events', 'valgrind',
  ],
  'display': [
    'escape', 'human', 'plot', 'table',
  ],
  'doctor': [
    'command', 'doctor', 'output', 'trials',
  ],
  'driver': [
    'automake', 'cargo', 'ctest', 'ctest_build', 'driver', 'meson', 'meson_configure', 'meson_test_setup',
    'outcome', 'prefix', 'shell_line', 'test_index', 'test_target',
    'go',
    'junit',
    'make',
    'nextest',
    'node',
    'pytest',
  ],
  'explain': [
    'attributed', 'blame', 'cachegrind', 'callgrind', 'changes', 'command', 'costs', 'details', 'explain', 'extent', 'json', 'recursion', 'sources',
    'output', 'perf', 'time', 'time_functions', 'time_recorder', 'time_samples', 'time_words',
    'touches', 'tree',
  ],
  'flame': [
    'flame', 'stacks',
  ],
  'forge': [
    'api', 'comment', 'forge', 'github', 'gitlab', 'http',
  ],
  'format': [
    'benchmarks', 'cargo_bench', 'criterion', 'ghc_notes', 'ghc_perf', 'github_action_benchmark', 'go_bench',
    'google_benchmark', 'hyperfine', 'importer', 'jmh', 'perf', 'pytest_benchmark', 'row', 'row_json', 'rts',
    'run_note', 'samples_csv', 'samples_json', 'statistics',
  ],
  'git': [
    'amend', 'ancestors', 'blobs', 'change', 'discover', 'edits', 'git', 'history', 'notes', 'remote', 'resolver',
    'shallow', 'span_files', 'span_messages', 'status', 'worktree',
  ],
  'harness': [
    'go_flags', 'harness', 'program',
    'catch2',
    'criterion',
    'cxx',
    'doctest',
    'go',
    'google_benchmark',
    'googletest',
    'junit',
    'junit_command',
    'libtest',
    'rust_words',
    'node', 'node_command',
    'pytest', 'pytest_benchmarks',
  ],
  'history': [
    'causes', 'history', 'json', 'level', 'links', 'log', 'page', 'page_rows', 'page_series', 'paired', 'read', 'replay',
    'replay_text', 'series', 'suggest', 'views',
  ],
  'input': [
    'csv', 'fields', 'json', 'lines', 'numeral', 'transcript',
  ],
  'judge': [
    'accept', 'advice', 'allowance_notices', 'allowances', 'carried', 'cases', 'check', 'company', 'compare',
    'conditions', 'costs', 'drift', 'imported', 'judging', 'learning', 'merge', 'noise', 'notices', 'paired', 'policy', 'publish',
    'select', 'shallow', 'uncounted', 'verdicts', 'wholes', 'window_notices',
  ],
  'model': [
    'causes', 'command', 'conditions', 'costs', 'paired', 'run', 'series', 'unit', 'verdict',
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
    'annotations', 'blame', 'columns', 'digest', 'github', 'gitlab', 'json', 'junit', 'markdown', 'outline',
    'paragraph', 'read', 'report', 'text', 'wording',
  ],
  'run': [
    'alone', 'case_tallies', 'cases', 'command', 'compiler', 'conditions', 'contents', 'costs', 'cpu_clock', 'files',
    'full', 'identity', 'job', 'machine', 'metrics', 'naming',
    'on_target', 'outputs', 'readings', 'region', 'repeat', 'run', 'script', 'statistics', 'steady',
    'terms', 'window_counter',
  ],
  'stats': [
    'basic', 'changes', 'drift', 'learned', 'level', 'noise', 'ratio', 'scale', 'sibling',
  ],
  'store': [
    'add', 'batch', 'each_run', 'names', 'query', 'revisions', 'samples', 'scan', 'store',
  ],
  'suite': [
    'describe', 'ini_tests', 'spool', 'suite', 'surroundings', 'under_driver', 'workers', 'wrapper',
  ],
  'symbols': [
    'demangle', 'in_map', 'lookup', 'symbols', 'tidy',
  ] + readers_of_binaries,
  'sync': [
    'exchange', 'export', 'ghc_notes', 'import', 'prune', 'pull', 'push',
  ],
  'target': [
    'command', 'link', 'measure', 'script', 'target',
  ],
  'timing': [
    'breakdown', 'census', 'commands', 'parts', 'placement', 'rehearsal', 'rounds', 'stopwatch', 'tally', 'timing',
  ],
  'util': [
    'arena', 'array', 'cpuinfo', 'diag', 'file', 'json', 'keyset', 'memory', 'number', 'option', 'shell',
    'stage', 'term', 'text', 'variables',
  ],
  'watch': [
    'intervals', 'list', 'output', 'ratios', 'store', 'tables', 'watch',
  ],
  'window': [
    'absolute', 'always', 'budget', 'learned', 'paired', 'percent', 'rules', 'window',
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
