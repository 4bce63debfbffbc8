small_sources += files('decision.cpp', 'dns_message.cpp', 'exchange.cpp', 'gate.cpp',
  'http_message.cpp', 'name_resolver.cpp', 'name_service.cpp', 'pipe_pool.cpp', 'proxy.cpp',
  'proxy_command.cpp', 'router.cpp', 'session.cpp', 'socks.cpp', 'stand_ins.cpp', 'stream_pair.cpp',
  'substitution.cpp', 'tls.cpp', 'tls_hello.cpp', 'tunnel.cpp', 'upstream.cpp')
# The copy loop.
small_sources += files('stream.cpp')
sbx_deps += [dependency('boost', version: '>= 1.74', include_type: 'system'),
             dependency('libcares', static: link_static),
             dependency('libssl', version: '>= 3', static: link_static)]
