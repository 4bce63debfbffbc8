small_sources += files('channel.cpp', 'creations.cpp', 'descriptors.cpp', 'live_runs.cpp',
  'network_log.cpp', 'output_file.cpp', 'proxy_thread.cpp', 'refusals.cpp', 'resource_limits.cpp',
  'services.cpp', 'timeout.cpp', 'warnings.cpp')
if not is_linux and not is_macos
  small_sources += files('native_unsupported.cpp')
endif
