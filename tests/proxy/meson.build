# The mock servers use no code of sbx's, so that tests of the real binary can share them.
mock_servers = static_library('mock-servers', 'servers.cpp', include_directories: test_includes,
                              dependencies: dependency('threads'), kwargs: test_target)

proxy_test_sources = files('client_test.cpp', 'corpus_test.cpp', 'delivery_test.cpp',
  'dns_properties.cpp', 'dns_test.cpp', 'fixture.cpp', 'http_test.cpp', 'network_test.cpp',
  'tunnel_test.cpp', 'upstream_test.cpp')
corpus = meson.project_source_root() / 'tests/fuzz/corpus/handshake'
suites += {'proxy': {'sources': proxy_test_sources + files('../fuzz/handshake_fuzzer.cpp'),
                     'flags': f'-DSBX_HANDSHAKE_CORPUS="@corpus@"', 'links': mock_servers,
                     'calls_sbx': true}}
