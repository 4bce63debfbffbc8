executable('unit-tests', 'corpus_test.cpp', 'host_test.cpp', 'paths_test.cpp',
           'seatbelt_launch_test.cpp', 'seatbelt_trace_test.cpp', 'values_test.cpp', fuzz_targets,
           link_with: sbpl, dependencies: [test_dep, sbx_dep], kwargs: test_target)
