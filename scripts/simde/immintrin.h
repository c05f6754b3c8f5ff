/* Stands in for the compiler's header: the intrinsics in plain C, from SIMD Everywhere. */
#pragma once
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
