fast_sources += files('catalog.cpp', 'document.cpp', 'field.cpp', 'load.cpp', 'path_syntax.cpp',
  'policy_file.cpp', 'quantity.cpp', 'rule.cpp')
small_sources += files('import/import.cpp', 'import/rules.cpp', 'import/settings.cpp',
  'settings_copy.cpp', 'settings_merge.cpp')
generated += custom_target(input: builtin_policies, output: 'builtin_policies.inc',
                           command: [find_program('embed.sh'), '@INPUT@'], capture: true)

# Headers only, since toml++ ships no static library. pkg-config gives their folder as a flag.
sbx_deps += dependency('tomlplusplus').partial_dependency(compile_args: true, includes: true)
sbx_deps += dependency('yaml-0.1', static: link_static)
