#pragma once

#include "property/trials.h"

/// Launches the scenario once and tries every path inside. Compares the kernel's answers with the
/// model, with `sbx explain`, and with what is on the host afterwards.
Outcome compare_with_kernel(const Scenario& scenario);
