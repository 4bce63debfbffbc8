small_sources += files('apply.cpp', 'assessment.cpp', 'baseline.cpp', 'changes.cpp',
  'conflicts.cpp', 'diff.cpp', 'draft.cpp', 'git.cpp', 'refs.cpp', 'repository.cpp', 'tree.cpp',
  'writer.cpp')
