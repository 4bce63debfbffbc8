small_sources += files('access_tree.cpp', 'add_ons.cpp', 'advice.cpp', 'answers.cpp', 'causes.cpp',
  'checkup.cpp', 'draft_diff.cpp', 'draft_review.cpp', 'host_checks.cpp', 'lint.cpp', 'notes.cpp',
  'output.cpp', 'overview.cpp', 'policy_rules.cpp', 'probe.cpp', 'shown_variables.cpp',
  'suggestion.cpp', 'trace_report.cpp')
