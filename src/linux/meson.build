# These are pure, and serve `--dry-run --target linux` on every system.
small_sources += files('bwrap/arguments.cpp', 'bwrap/mounts.cpp', 'bwrap/setup.cpp')

if is_linux
  # libseccomp runs at build time, so it is not linked into sbx.
  make_filters = executable('make-filters', 'make_filters.cpp', native: true,
                            cpp_args: '-Wno-missing-field-initializers',
                            dependencies: dependency('libseccomp', native: true))
  seccomp_arch = {'x86_64': 'x86_64', 'aarch64': 'aarch64'}.get(host_machine.cpu_family(), '')
  if seccomp_arch == ''
    error('sbx has seccomp filters for x86-64 and arm64 only')
  endif
  generated += custom_target(output: 'filters.inc', command: [make_filters, seccomp_arch],
                             capture: true)
  small_sources += files('allow_server.cpp', 'backend.cpp', 'bwrap_program.cpp',
    'observer.cpp', 'filters.cpp', 'guard/folder_events.cpp', 'guard/guard.cpp',
    'ending/carry_back.cpp', 'ending/new_repositories.cpp', 'ending/quarantine.cpp',
    'ending/record.cpp', 'ending/unfinished_git.cpp', 'guard/git_copies.cpp',
    'guard/hooks_copy.cpp', 'guard/redirections.cpp',
    'guard/init.cpp', 'guard/masks.cpp', 'guard/monitor.cpp', 'guard/netlink.cpp',
    'guard/network.cpp', 'guard/placeholders.cpp', 'guard/placement.cpp', 'guard/watcher.cpp',
    'host.cpp', 'inputs.cpp', 'kept_overlay.cpp', 'landlock.cpp', 'launch.cpp', 'listeners.cpp',
    'mount_calls.cpp', 'overlays.cpp', 'proxy_process.cpp', 'spellings.cpp', 'stage.cpp')
  small_sources += files('host_sockets.cpp', 'obstacles.cpp', 'scope.cpp', 'temporary_layers.cpp')
  small_sources += files('allow_client.cpp', 'guard/added_folder.cpp', 'guard/additions.cpp')
endif
