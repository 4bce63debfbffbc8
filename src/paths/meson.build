fast_sources += files('locked_links.cpp', 'pattern.cpp', 'pattern_set.cpp', 'resolver.cpp',
  'scan.cpp')
