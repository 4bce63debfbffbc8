sbx_sources += files('refusals.cpp', 'services.cpp')
if is_linux or is_macos
  sbx_sources += files('macos_sidecar.cpp')
endif
if is_linux
  sbx_sources += files('call_watcher.cpp', 'inner_sockets.cpp', 'linux_sidecar.cpp', 'monitor.cpp',
                       'placeholders.cpp')
endif
