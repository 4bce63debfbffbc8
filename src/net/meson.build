fast_sources += files('address.cpp', 'credential.cpp', 'host.cpp')
small_sources += files('certificates.cpp', 'request_pattern.cpp')
