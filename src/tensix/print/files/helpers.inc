// The functions that a generated kernel may need. Each is one line, which is copied if it is called.
constexpr uint32_t smaller(uint32_t a, uint32_t b) { return a < b ? a : b; }
constexpr uint32_t bits_of(float value) { return __builtin_bit_cast(uint32_t, value); }
inline void store_word(uint32_t address, uint32_t word) { *reinterpret_cast<volatile tt_l1_ptr uint32_t*>(uintptr_t{address}) = word; }
inline uint32_t load_word(uint32_t address) { return *reinterpret_cast<volatile tt_l1_ptr uint32_t*>(uintptr_t{address}); }
