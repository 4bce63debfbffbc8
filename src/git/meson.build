fast_sources += files('binary_file.cpp', 'config.cpp', 'index.cpp', 'layout.cpp', 'obeyed.cpp',
  'proof.cpp', 'settings.cpp')
small_sources += files('config_text.cpp', 'harmless.cpp', 'objects.cpp', 'refs.cpp')
sbx_deps += [dependency('libcrypto', version: '>= 3', static: link_static),
             dependency('zlib', static: link_static)]
