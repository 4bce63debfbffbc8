catch2 = dependency('catch2-with-main', 'catch2', required: get_option('tests'))
if not catch2.found()
  subdir_done()
endif

# Tests are built on request, and without optimisation, which they would not earn back.
test_target = {'build_by_default': false, 'override_options': ['optimization=0']}
test_includes = include_directories('.')
support_sources = files('support/catch_main.cpp', 'support/process.cpp', 'support/world.cpp')
test_support = static_library('test-support', support_sources,
  dependencies: [catch2, dependency('boost', include_type: 'system')],
  include_directories: [test_includes, sbx_includes],
  kwargs: test_target + {'override_options': ['optimization=0', 'unity=off']})
test_dep = declare_dependency(link_whole: test_support, include_directories: test_includes,
                              dependencies: [catch2, dependency('threads')])

# Programs that tests start.
test_programs = []
if is_linux
  foreach name, source : {'older-kernel': 'support/older_kernel.cpp',
                          'fail-call': 'support/fail_call.cpp'}
    test_programs += executable(name, source, dependencies: dependency('libseccomp'),
                                kwargs: test_target)
  endforeach
endif

# Each folder adds its suite: the sources, what else it links, and whether it calls sbx's code.
suites = {}
subdir('fuzz')
subdir('proxy')
subdir('property')
subdir('unit')
subdir('e2e')
subdir('packaging')

# sbx's code once more, under ASan and UBSan, which cannot be linked statically.
sanitize = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
# These checks on every use of a pointer would take most of the time to compile.
sanitize += '-fno-sanitize=null,alignment,pointer-overflow,vptr'
quicker = ['-fno-function-sections', '-fno-data-sections']
sanitized_code = []
foreach library : sbx_libraries
  sanitized_code += static_library('sanitized-' + library['name'], library['sources'], generated,
    cpp_args: sanitize + quicker, dependencies: sbx_deps, include_directories: sbx_includes,
    kwargs: test_target)
endforeach
sanitized_dep = declare_dependency(link_whole: sanitized_code, dependencies: sbx_deps,
  link_args: sanitize + sbx_link_args, include_directories: sbx_includes)
executable('sbx-sanitized', sbx_main, 'support/sanitizer_options.cpp', cpp_args: version_flag,
           dependencies: sanitized_dep, kwargs: test_target)

foreach name, suite : suites
  calls_sbx = suite.get('calls_sbx', false)
  code = calls_sbx ? [sbx_dep] : []
  program = {'link_with': suite.get('links', []), 'link_depends': test_programs} + test_target
  tests = executable(name + '-tests', suite['sources'], cpp_args: suite.get('flags', []),
                     dependencies: [test_dep, code], kwargs: program)
  if calls_sbx
    executable(name + '-tests-sanitized', objects: tests.extract_all_objects(recursive: false),
               link_language: 'cpp', dependencies: [sanitized_dep, test_dep], kwargs: program)
  endif

  # The runner builds the suite itself: as a dependency here, every `ninja` would build it.
  test(name, find_program('support/runner.py'), args: ['--build', meson.project_build_root(), name],
       is_parallel: false, timeout: 0)
endforeach
