small_sources += files('backend.cpp', 'base_profile.cpp', 'checks.cpp', 'denial.cpp', 'filters.cpp',
  'launch.cpp', 'log.cpp', 'profile.cpp', 'sbpl_text.cpp', 'sidecar.cpp', 'trace.cpp')
if is_macos
  small_sources += files('native.cpp')
endif
