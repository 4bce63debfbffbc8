sbx_sources += files('boost_json.cpp', 'environment.cpp', 'error.cpp', 'fd.cpp', 'files.cpp',
                     'json.cpp', 'loopback.cpp', 'text.cpp')
