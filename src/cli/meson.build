small_sources += files('allow.cpp', 'check.cpp', 'clean.cpp', 'commands.cpp', 'doctor.cpp',
  'draft.cpp', 'draft_run.cpp', 'explain.cpp', 'flags.cpp', 'import.cpp', 'init.cpp', 'list.cpp',
  'policy_file.cpp', 'project_policy.cpp', 'resolution.cpp', 'run.cpp', 'show.cpp', 'trace.cpp',
  'trust.cpp', 'wrap.cpp')

sbx_deps += dependency('boost', version: '>= 1.75', modules: ['program_options'],
                       static: link_static or is_macos, include_type: 'system')
