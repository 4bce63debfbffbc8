#pragma once

#include <string>

#include "plan/process.h"

// An add-on's cache is an overlay, or else a fallback: a folder of sbx's that a variable names.
// These steps make each tool use the one that works. They come after filter_variables.
namespace sbx {

/// Whether an add-on's cache at `path` is left to the policy's other grants, if those make it
/// writable or name it. A CI job puts a cache in the project in order to keep it.
bool cache_yields(const GrantPhase& phase, const PathEntry& entry, const RealPath& path);

/// Whether an overlay at `path` would show more than a cache. It then gets a fallback instead.
bool cache_shows_too_much(const GrantPhase& phase, const PathEntry& entry, const RealPath& path);

bool has_add_on(const Policy& policy, std::string_view name);

/// Gives pnpm a scratch folder in place of a store that it could not write.
void cover_pnpm_store(GrantPhase& phase);

/// A fallback starts empty. If nothing could be downloaded into it either, the tool keeps the
/// host's cache, which it can at least read.
void prefer_filled_caches(ProcessPhase& phase);

/// Puts a file into the folder that `variable` names, if that is a fallback.
void put_in_fallback_folder(ProcessPhase& phase, const std::string& variable,
                            const std::string& name, const std::string& text);

void fit_node_caches(ProcessPhase& phase);
void fit_cargo_home(ProcessPhase& phase);
void fit_ccache_folder(ProcessPhase& phase);
void fit_go_modules(ProcessPhase& phase);
void fit_maven_repository(ProcessPhase& phase);

}  // namespace sbx
