#pragma once

#include <string>

#include "cli/resolution.h"
#include "draft/draft.h"

// What --draft adds to a launch.
namespace sbx::cli {

/// Comes before the plan. Throws, with the cause, if the project can have no draft here. For a
/// launch, it then locks the draft and lays it over the project.
void prepare_draft(const std::string& name, Backend& backend, PlanRequest& request);

/// Comes after the plan. Records the run, and hands the draft's lock to the sandbox.
void begin_draft_run(const Arguments& arguments, const Resolution& resolution);

/// The flags that decide which of a project's files a run may write.
std::vector<Flag> file_rule_flags();

/// Those of `arguments`, with the folder that they are relative to.
DraftRun file_rules_of(const Arguments& arguments);

}  // namespace sbx::cli
