unit_sources = files('corpus_test.cpp', 'git_test.cpp', 'host_test.cpp', 'paths_test.cpp',
  'seatbelt_launch_test.cpp', 'seatbelt_trace_test.cpp', 'settings_copy_test.cpp',
  'values_test.cpp')
suites += {'unit': {'sources': unit_sources + fuzz_targets, 'links': sbpl, 'calls_sbx': true}}
