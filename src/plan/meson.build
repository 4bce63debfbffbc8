sbx_sources += files('access.cpp', 'command.cpp', 'descriptors.cpp', 'endpoints.cpp', 'resource_limits.cpp', 'git.cpp', 'git_config.cpp', 'git_index.cpp', 'lint.cpp', 'grants.cpp',
                     'plan.cpp', 'planner.cpp', 'places.cpp', 'restrictions.cpp', 'variables.cpp')
