generated = []
sbx_deps = [dependency('threads')]
sbx_link_args = []
sbx_includes = include_directories('.')

# Code that is optimised for size compiles in little more than half the time.
for_size = get_option('optimization') in ['2', '3'] ? ['optimization=s'] : []

# Each folder adds its dependencies, and its sources for this system. A unity build joins only the
# sources of one library, so a private name must be unique in its folder and nowhere else.
fast_libraries = []
small_libraries = []
foreach folder : ['base', 'net', 'paths', 'git', 'policy', 'plan', 'store', 'proxy', 'run', 'linux',
                  'macos', 'report', 'trace', 'draft', 'cli']
  fast_sources = []  # On the way of every launch.
  small_sources = []  # Runs seldom, or waits on the kernel.
  subdir(folder)
  if fast_sources.length() > 0
    fast_libraries += {'name': folder + '-fast', 'sources': fast_sources, 'options': []}
  endif
  if small_sources.length() > 0
    small_libraries += {'name': folder, 'sources': small_sources, 'options': for_size}
  endif
endforeach

# These parts of glibc need shared libraries at run time, so sbx has substitutes for them.
if link_static
  foreach name : ['dlopen', 'getaddrinfo', 'gethostbyname', 'getservbyname', 'getservbyname_r',
                  'getservbyport_r']
    sbx_link_args += '-Wl,--wrap=' + name
  endforeach
endif

# Whole and in this order, so that the linker keeps the faster copy of an inline function.
sbx_libraries = fast_libraries + small_libraries
libraries = []
foreach library : sbx_libraries
  libraries += static_library(library['name'], library['sources'], generated,
                              override_options: library['options'], dependencies: sbx_deps,
                              include_directories: sbx_includes)
endforeach
sbx_dep = declare_dependency(link_whole: libraries, dependencies: sbx_deps,
                             link_args: sbx_link_args, include_directories: sbx_includes)
