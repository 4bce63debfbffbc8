# These use only the binary and the source tree, so they do not link sbx's library.
executable('packaging-tests',
  'completions_test.cpp', 'interface.cpp', 'manual_test.cpp', 'schema_test.cpp',
  dependencies: test_dep, kwargs: test_target)
