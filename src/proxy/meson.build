small_sources += files('dns_message.cpp', 'host_filter.cpp', 'http_message.cpp',
  'name_resolver.cpp', 'proxy.cpp', 'proxy_command.cpp', 'relay.cpp', 'request_limits.cpp',
  'router.cpp', 'session.cpp', 'socks.cpp', 'stream.cpp', 'substitution.cpp', 'tls.cpp', 'upstream.cpp')
sbx_deps += [dependency('boost', version: '>= 1.74', include_type: 'system'),
             dependency('libcares', static: link_static),
             dependency('libssl', version: '>= 3', static: link_static)]
