// What a generated kernel may need. A paragraph that defines a function is copied only if the kernel
// or a later paragraph calls it.

// A tensor's type, and where its elements are.
enum : uint32_t { type_bf16, type_f32, type_bfloat8_b, type_int32, type_uint32 };
enum : uint32_t { in_sticks, in_tiles, in_shards, in_flat_sticks };

constexpr uint32_t smaller(uint32_t a, uint32_t b) { return a < b ? a : b; }

constexpr uint32_t bits_of(float value) { return __builtin_bit_cast(uint32_t, value); }

inline volatile tt_l1_ptr uint32_t* word_at(uint32_t address) {
    return reinterpret_cast<volatile tt_l1_ptr uint32_t*>(uintptr_t{address});
}

inline void store_word(uint32_t address, uint32_t word) { *word_at(address) = word; }

inline uint32_t load_word(uint32_t address) { return *word_at(address); }

// Gives the bits of an f32.
inline uint32_t load_number(uint32_t address, uint32_t type) {
    const uint32_t word = load_word(address / 4 * 4);
    if (type == type_bf16) {
        return word >> 8 * (address % 4) << 16;
    }
    return type == type_f32 ? word : bits_of(type == type_int32 ? float(int32_t(word)) : float(word));
}

// Takes the bits of an f32, and fills a word. Whole numbers saturate, and NaN becomes 0.
inline void store_number(uint32_t address, uint32_t type, uint32_t bits) {
    const uint32_t size = bits & 0x7fffffff;
    const bool is_nan = size > 0x7f800000;
    uint32_t word = bits;
    if (type == type_bf16) {
        word = is_nan ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    } else if (type != type_f32 && (is_nan || (type == type_uint32 && bits != size))) {
        word = 0;
    } else if (type == type_uint32) {
        word = size >= 0x4f800000 ? 0xffffffff : uint32_t(__builtin_bit_cast(float, bits));
    } else if (type == type_int32) {
        word = size >= 0x4f000000 ? 0x7fffffff + (bits >> 31)
                                  : uint32_t(int32_t(__builtin_bit_cast(float, bits)));
    }
    store_word(address, word);
}
