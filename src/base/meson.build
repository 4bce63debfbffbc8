sbx_sources += files('environment.cpp', 'error.cpp', 'fd.cpp', 'files.cpp', 'json.cpp',
                     'loopback.cpp', 'text.cpp')
