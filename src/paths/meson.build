fast_sources += files('pattern.cpp', 'pattern_set.cpp', 'resolver.cpp',
  'scan.cpp')
