small_sources += files('backend.cpp', 'profile.cpp', 'sbpl.cpp', 'sidecar.cpp', 'trace.cpp')
if is_macos
  small_sources += files('native.cpp')
endif
