#pragma once

#include "property/scenario.h"

/// A random tree and policy. Names come from a small pool, so that rules meet each other.
Scenario generate(uint32_t seed);
