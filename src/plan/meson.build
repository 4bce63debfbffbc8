sbx_sources += files('access.cpp', 'command.cpp', 'descriptors.cpp', 'endpoints.cpp', 'git.cpp',
                     'git_config.cpp', 'git_index.cpp', 'grants.cpp', 'lint.cpp', 'network.cpp',
                     'places.cpp', 'plan.cpp', 'planner.cpp', 'resource_limits.cpp',
                     'restrictions.cpp', 'variables.cpp')
