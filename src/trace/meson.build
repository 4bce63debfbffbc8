small_sources += files('reasons.cpp', 'report.cpp', 'suggestion.cpp')
