fast_sources += files('access.cpp', 'anchors.cpp', 'baseline.cpp', 'command.cpp', 'committed.cpp',
  'endpoints.cpp', 'git.cpp', 'git_alternates.cpp', 'git_masks.cpp', 'git_reader.cpp', 'grants.cpp',
  'locked_folders.cpp', 'missing_paths.cpp', 'network.cpp', 'network_names.cpp',
  'own_protections.cpp', 'places.cpp', 'plan.cpp', 'planner.cpp', 'proxy_variables.cpp',
  'restriction_entries.cpp', 'restrictions.cpp', 'self_wrapping.cpp', 'sidecar_needs.cpp',
  'store.cpp', 'store_location.cpp', 'system_files.cpp', 'tool_caches.cpp', 'toolchains.cpp',
  'variables.cpp', 'variables_of_git.cpp', 'watch.cpp', 'work_trees.cpp', 'working_folder.cpp')
small_sources += files('credentials.cpp', 'git_findings.cpp', 'harmless_settings.cpp',
  'maven_settings.cpp', 'store_drafts.cpp', 'store_overlays.cpp', 'tool_settings.cpp')
