# The model is a second opinion on the planner, so nothing here includes or links src/.
test_programs += executable('probe', 'probe.cpp', kwargs: test_target)
sbpl = static_library('sbpl', 'sbpl_filter.cpp', 'sbpl_profile.cpp', 'sbpl_reader.cpp',
                      'sbpl_regex.cpp', include_directories: test_includes, kwargs: test_target)

property_sources = files('built_scenario.cpp', 'generator.cpp', 'git_series_test.cpp',
  'kernel_comparison.cpp', 'model.cpp', 'property_test.cpp', 'sbpl_test.cpp', 'scenario.cpp',
  'seatbelt_comparison.cpp', 'seatbelt_test.cpp', 'spelling.cpp', 'trials.cpp',
  'two_run_scenario.cpp', 'two_run_test.cpp')
suites += {'property': {'sources': property_sources, 'links': sbpl}}
