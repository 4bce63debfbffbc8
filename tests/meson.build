catch2 = dependency('catch2-with-main', 'catch2', required: get_option('tests'))
if not catch2.found()
  subdir_done()
endif

# Tests are built on request, and without optimisation, which they would not earn back.
test_target = {'build_by_default': false, 'override_options': ['optimization=0']}
test_includes = include_directories('.')
test_support = static_library('test-support',
  'support/catch_main.cpp', 'support/process.cpp', 'support/world.cpp',
  dependencies: [catch2, dependency('boost', include_type: 'system')],
  include_directories: [test_includes, sbx_includes], kwargs: test_target)
test_dep = declare_dependency(link_whole: test_support, include_directories: test_includes,
                              dependencies: [catch2, dependency('threads')])

if is_linux
  executable('older-kernel', 'support/older_kernel.cpp', dependencies: dependency('libseccomp'),
             kwargs: test_target)
endif

subdir('fuzz')
subdir('proxy')
subdir('property')
subdir('unit')
subdir('e2e')
subdir('packaging')
