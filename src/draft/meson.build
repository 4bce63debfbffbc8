small_sources += files('apply.cpp', 'changes.cpp', 'conflicts.cpp', 'diff.cpp', 'draft.cpp',
  'git.cpp')
