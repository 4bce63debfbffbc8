fast_sources += files('access.cpp', 'anchors.cpp', 'caches.cpp', 'command.cpp', 'committed.cpp',
  'context.cpp', 'copies.cpp', 'endpoints.cpp', 'git.cpp', 'git_masks.cpp', 'grant_entries.cpp',
  'git_copies.cpp', 'grants.cpp', 'mount_points.cpp', 'network.cpp', 'plan.cpp', 'private_home.cpp',
  'process.cpp', 'protections.cpp', 'quarantine.cpp', 'shown_tools.cpp',
  'proxy_variables.cpp', 'restriction_entries.cpp', 'restrictions.cpp', 'sidecar.cpp', 'store.cpp',
  'variables.cpp')
small_sources += files('credentials.cpp', 'overlays.cpp')
small_sources += files('added_folder.cpp', 'given_files.cpp')
