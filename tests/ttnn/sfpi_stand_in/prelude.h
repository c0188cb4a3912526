// Comes before every build, to make an older g++ accept what SFPI's does.
#pragma once

// Before g++ 13, static_assert(false) fails even in a branch that is never instantiated. Every
// other assertion in Tenstorrent's headers stays in force.
#if __GNUC__ < 13
#define static_assert(...) \
    static_assert(__builtin_strncmp(#__VA_ARGS__, "false,", 6) == 0 || __VA_ARGS__)
#endif
