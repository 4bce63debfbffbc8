fast_sources += files('disk.cpp', 'environment.cpp', 'error.cpp', 'fd.cpp', 'files.cpp',
  'loopback.cpp', 'process.cpp', 'secrets.cpp', 'text.cpp')
small_sources += files('boost_json.cpp', 'json.cpp', 'subprocess.cpp')
