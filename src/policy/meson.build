sbx_sources += files('host_pattern.cpp', 'rule.cpp')
