small_sources += files('files.cpp', 'first_opening.cpp', 'kept_overlays.cpp', 'store.cpp',
  'trust.cpp', 'use_lock.cpp')
