// The tile product that suits this module's operands and card.
#pragma once
#if !PACKED
#include "product/direct.cuh"
#elif !PLANES
#include "product/dmma.cuh"
#elif HOPPER
#include "product/wgmma.cuh"
#else
#include "product/mma.cuh"
#endif
