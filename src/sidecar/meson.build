sbx_sources += files('refusals.cpp', 'services.cpp')
if is_linux or is_macos
  sbx_sources += files('macos_run.cpp', 'macos_sidecar.cpp', 'seatbelt_denial.cpp',
                       'seatbelt_log.cpp')
endif
if is_linux
  sbx_sources += files('call_watcher.cpp', 'inner_sockets.cpp', 'linux_sidecar.cpp', 'monitor.cpp',
                       'placeholders.cpp')
endif
