small_sources += files('files.cpp', 'kept_overlays.cpp', 'own_cache.cpp', 'store.cpp', 'trust.cpp', 'use_lock.cpp')
