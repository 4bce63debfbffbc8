small_sources += files('channel.cpp', 'host_files.cpp', 'limits.cpp', 'live_runs.cpp',
  'refusals.cpp', 'sidecar.cpp', 'given_files.cpp')
if not is_linux and not is_macos
  small_sources += files('native_unsupported.cpp')
endif
