sbx_sources += files('environment.cpp', 'error.cpp', 'fd.cpp', 'files.cpp', 'json.cpp', 'text.cpp')
