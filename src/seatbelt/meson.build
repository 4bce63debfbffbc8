# All of it is portable, so that it is tested on Linux too.
sbx_sources += files('base_profile.cpp', 'checks.cpp', 'filters.cpp', 'launch.cpp',
                     'profile.cpp')
