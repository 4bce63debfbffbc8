small_sources += files('add_ons.cpp', 'advice.cpp', 'answers.cpp', 'doctor.cpp',
  'git_findings.cpp', 'lint.cpp', 'notes.cpp', 'output.cpp', 'overview.cpp', 'policy_rules.cpp',
  'inside.cpp', 'probe.cpp', 'shown_variables.cpp')
