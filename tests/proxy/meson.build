# The mock servers use no code of sbx's, so that tests of the real binary can share them.
mock_servers = static_library('mock-servers', 'servers.cpp', include_directories: test_includes,
                              dependencies: dependency('threads'), kwargs: test_target)

executable('proxy-tests',
  'client_test.cpp', 'corpus_test.cpp', 'fixture.cpp', 'http_test.cpp', 'network_test.cpp',
  'tunnel_test.cpp', 'upstream_test.cpp', '../fuzz/handshake_fuzzer.cpp',
  cpp_args: '-DSBX_HANDSHAKE_CORPUS="@0@"'.format(
    meson.project_source_root() / 'tests/fuzz/corpus/handshake'),
  link_with: mock_servers, dependencies: [test_dep, sbx_dep], kwargs: test_target)
