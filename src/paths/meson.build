fast_sources += files('editor_files.cpp', 'pattern.cpp', 'pattern_set.cpp', 'resolver.cpp',
  'scan.cpp')
