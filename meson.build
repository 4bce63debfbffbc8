project('sbx', 'cpp',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2',
                    'b_pie=true', 'unity=on', 'unity_size=16'])

cpp = meson.get_compiler('cpp')
is_linux = host_machine.system() == 'linux'
is_macos = host_machine.system() == 'darwin'
link_static = is_linux and get_option('static')

add_project_arguments(
  cpp.get_supported_arguments('-Wshadow', '-Wno-missing-field-initializers',
                              '-Wno-subobject-linkage',  # It takes a unity's source for a header.
                              '-ffunction-sections', '-fdata-sections',
                              '-fstack-protector-strong'),
  '-D_GLIBCXX_ASSERTIONS',
  language: 'cpp')
# GCC 12 takes any std::string assignment for an overlapping copy.
if cpp.get_id() == 'gcc' and cpp.version().version_compare('< 13')
  add_project_arguments('-Wno-restrict', language: 'cpp')
endif

subdir('policies')
subdir('src')

# A warning from the linker means a part of glibc that needs shared libraries at run time.
static_link_args = ['-static-pie', '-Wl,--gc-sections', '-Wl,--fatal-warnings', '-Wl,-z,now']
static_link_args += cpp.get_supported_link_arguments('-Wl,-z,pack-relative-relocs')
sbx_main = files('src/main.cpp')
version_flag = '-DSBX_VERSION="@0@"'.format(meson.project_version())
sbx = executable('sbx', sbx_main, dependencies: sbx_dep, install: true, cpp_args: version_flag,
                 link_args: link_static ? static_link_args : [])

subdir('man')
subdir('packaging')
subdir('tests')
