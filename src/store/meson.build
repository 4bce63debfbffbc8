small_sources += files('draft.cpp', 'draft_apply.cpp', 'draft_changes.cpp', 'draft_conflicts.cpp',
  'draft_git.cpp', 'draft_selection.cpp', 'first_opening.cpp', 'kept_overlays.cpp',
  'project_writer.cpp', 'record.cpp', 'remove_tree.cpp', 'store.cpp', 'trust.cpp', 'use_lock.cpp')
