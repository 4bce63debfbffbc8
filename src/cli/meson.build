sbx_sources += files('check.cpp', 'commands.cpp', 'flags.cpp', 'output.cpp',
                     'resolution.cpp', 'run.cpp')
sbx_deps += dependency('boost', modules: ['program_options'], static: link_static or is_macos,
                       include_type: 'system')
if is_linux
  sbx_sources += files('native_linux.cpp')
endif
