# These are pure, and serve `--dry-run --target linux` on every system.
small_sources += files('bwrap/arguments.cpp', 'bwrap/mounts.cpp', 'bwrap/setup.cpp',
  'bwrap/translator.cpp', 'bwrap/views.cpp')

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
  small_sources += files('allow_server.cpp', 'awaited_store.cpp', 'backend.cpp',
    'bwrap_program.cpp', 'call_observer.cpp', 'direct_probe.cpp', 'filters.cpp', 'host.cpp',
    'inner_sockets.cpp', 'inputs.cpp', 'kept_overlay.cpp', 'landlock_rules.cpp', 'launch.cpp',
    'launch_checks.cpp', 'monitor.cpp', 'network_services.cpp', 'overlay_mount.cpp',
    'overlay_support.cpp', 'own_overlays.cpp', 'ownership_filter.cpp', 'placeholders.cpp',
    'port_owner.cpp', 'sidecar.cpp', 'signals.cpp', 'spellings.cpp', 'stage/devices.cpp',
    'stage/enforcer.cpp', 'stage/mask_kit.cpp', 'stage/mount_calls.cpp', 'stage/mounts.cpp',
    'stage/namespace_handover.cpp', 'stage/netlink.cpp', 'stage/network.cpp',
    'stage/privileges.cpp', 'stage/redirect.cpp', 'stage/rescan.cpp', 'stage/rule_book.cpp',
    'stage/spec.cpp', 'stage/stage.cpp', 'traced_call.cpp', 'watch/duties.cpp',
    'watch/folder_events.cpp', 'watch/keeper.cpp', 'watch/known_folders.cpp', 'watch/watcher.cpp')
endif
