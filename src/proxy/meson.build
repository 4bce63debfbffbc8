sbx_sources += files('../plan/network.cpp', 'credentials.cpp', 'decision.cpp', 'loopback.cpp',
                     'variables.cpp')
