// Stands in for a private header of SFPI's C library, which one Blackhole header includes.
#pragma once

#include <stdint.h>
