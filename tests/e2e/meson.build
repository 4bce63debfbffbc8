e2e_sources = files('cli/flags_test.cpp', 'cli/run_test.cpp', 'cli/wrappers_inside_test.cpp',
  'cli/wrappers_test.cpp', 'docs/manual_test.cpp', 'git/committed_test.cpp', 'git/git_test.cpp',
  'git/secrets_test.cpp', 'paths/paths_test.cpp', 'policy/builtins_test.cpp',
  'policy/import_test.cpp', 'policy/loading_test.cpp', 'policy/policy_files_test.cpp',
  'policy/starters_test.cpp', 'report/check_test.cpp', 'report/doctor_test.cpp',
  'report/explain_test.cpp')
if is_linux
  e2e_sources += files('docs/cookbook.cpp', 'docs/cookbook_agents_test.cpp',
    'docs/cookbook_test.cpp', 'draft/draft_apply_test.cpp', 'draft/draft_git_test.cpp',
    'draft/draft_property_test.cpp', 'draft/draft_test.cpp', 'git/everyday_test.cpp',
    'draft/draft_host_test.cpp', 'draft/draft_two_sided_test.cpp',
    'git/layouts_test.cpp', 'git/obeyed_test.cpp', 'linux/boundary_test.cpp',
    'linux/faults_test.cpp', 'linux/guard/ending_test.cpp', 'linux/guard/host_changes_test.cpp',
    'linux/guard/job_control_test.cpp', 'linux/guard/lost_rule_test.cpp',
    'linux/guard/random_changes_test.cpp', 'linux/guard/watch_test.cpp', 'linux/limits_test.cpp',
    'linux/masks_test.cpp', 'linux/moving_tree_test.cpp', 'linux/processes_test.cpp',
    'linux/seccomp_test.cpp', 'linux/start_test.cpp', 'net/allow_test.cpp',
    'net/credentials_test.cpp', 'net/direct_test.cpp', 'net/lab.cpp', 'net/network_test.cpp',
    'net/rules_test.cpp', 'paths/could_not_look_test.cpp', 'paths/filesystems_test.cpp',
    'plan/next_run_test.cpp',
    'plan/private_home_test.cpp', 'plan/random_home_test.cpp', 'plan/secrets_by_value_test.cpp',
    'store/trusted_restrictions_test.cpp', 'policy/agents_test.cpp', 'policy/caches_test.cpp',
    'policy/registries_test.cpp', 'policy/toolchains_test.cpp',
    'report/notes_test.cpp', 'store/overlays_test.cpp',
    'store/store_test.cpp', 'store/trust_test.cpp', 'trace/advice_test.cpp', 'trace/trace_test.cpp')
  e2e_sources += files('net/additions_test.cpp', 'net/causes_test.cpp', 'net/requests_test.cpp',
    'policy/agent_setup_test.cpp', 'policy/given_files_test.cpp', 'report/inside_test.cpp')
endif
suites += {'e2e': {'sources': e2e_sources, 'links': is_linux ? mock_servers : []}}
