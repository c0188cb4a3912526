// What the compute kernel's SFPU functions are written with. This file is the same for every op.
//
// The SFPU works on vectors of 32 f32 lanes: 4 rows of a tile, and 8 of their columns. So a tile
// is 8 groups of rows, each in 4 parts: the even and the odd columns of its left face, and then
// those of its right face. A per-row value has the same number in all 8 lanes of its row.
//
// Tests are made on whole numbers, since one of floats treats NaN differently on each chip.

// The compiler would unroll most loops, and a core has little room for code.
#define ROLLED _Pragma("GCC unroll 0")
#define UNROLLED _Pragma("GCC unroll 4")
#define OUT_OF_LINE __attribute__((noinline))

#ifdef TRISC_MATH

#include "llk_math_eltwise_unary_sfpu_init.h"
#include "llk_math_eltwise_unary_sfpu_params.h"
#include "sfpi.h"

namespace lanes {

using sfpi::as;
using sfpi::vFloat;
using sfpi::vInt;
using sfpi::vUInt;

constexpr int ROW_GROUPS = 8;
constexpr int PARTS = 4;
constexpr int INFINITY_BITS = 0x7f800000;

// ---- Calling a function

// The three constants that rough_exp needs most cost nothing to use from here.
inline void init() {
    llk_math_eltwise_unary_sfpu_init<SfpuType::unused>([] {
        sfpi::vConstFloatPrgm0 = 1.44269504f;
        sfpi::vConstFloatPrgm1 = 0.693282902f;
        sfpi::vConstFloatPrgm2 = 0.242210954f;
    });
}

template <typename Function, typename... Words> inline void run(Function function, Words... words) {
    _llk_math_eltwise_unary_sfpu_params_(function, 0, VectorMode::None, words...);
}

// ---- DEST

constexpr int vector_at(int slot, int part) {
    return 32 * slot + 8 * (part / 2) + part % 2;
}

// From the first group of rows to another.
constexpr int rows_at(int rows) {
    return 16 * (rows / 4) + 2 * (rows % 4);
}

sfpi_inline vFloat load(int slot, int part) {
    return sfpi::dst_reg[vector_at(slot, part)];
}

sfpi_inline void store(int slot, int part, vFloat value) {
    sfpi::dst_reg[vector_at(slot, part)] = value;
}

// The lower faces come after both upper ones. Steps over faces count from the first one's start.
sfpi_inline void next_rows(int rows) {
    sfpi::dst_reg += 2;
    if (rows == ROW_GROUPS / 2 - 1) {
        _llk_math_eltwise_sfpu_inc_dst_face_addr_();
        _llk_math_eltwise_sfpu_inc_dst_face_addr_();
    }
}

// ---- Bits

sfpi_inline vFloat number(uint32_t bits) {
    return __builtin_bit_cast(float, bits);
}

sfpi_inline vFloat to_float(vUInt whole) {
    return sfpi::convert<vFloat>(as<sfpi::vSMag>(whole), sfpi::RoundMode::Nearest);
}

sfpi_inline vInt size_bits(vFloat x) {
    return as<vInt>(sfpi::setsgn(x, 0));
}

// Negative just where x is NaN.
sfpi_inline vInt nan_test(vFloat x) {
    return INFINITY_BITS - size_bits(x);
}

sfpi_inline vFloat nan_where(vFloat x, vFloat otherwise) {
    v_if(nan_test(x) < 0) {
        otherwise = x;
    }
    v_endif;
    return otherwise;
}

sfpi_inline vFloat finite_or_zero(vFloat x) {
    v_if(size_bits(x) - INFINITY_BITS >= 0) {
        x = 0.0f;
    }
    v_endif;
    return x;
}

sfpi_inline vFloat to_bf16(vFloat x) {
    return as<vFloat>((as<vUInt>(x) + 0x8000) >> 16 << 16);
}

sfpi_inline vFloat bfloat16(vFloat x) {
    const vUInt bits = as<vUInt>(x);
    return nan_where(x, as<vFloat>((bits + 0x7fff + (bits << 15 >> 31)) >> 16 << 16));
}

// Adding 2 to the 23 rounds to nearest even. From there on, every f32 is whole.
sfpi_inline vFloat round(vFloat x) {
    const vFloat sum = sfpi::setsgn(x, 0) + 0x1p23f;
    v_if(size_bits(x) - 0x4b000000 < 0) {
        x = sfpi::copysgn(sum - 0x1p23f, x);
    }
    v_endif;
    return x;
}

// On its way from L1 into DEST, an f32 of a bf16 program loses its last 13 bits. So it goes as two
// numbers. The high one is rounded, for the FPU's sake; the low one carries those 13 bits.
sfpi_inline vFloat high(vFloat x) {
    return as<vFloat>(as<vUInt>(x) + 0x1000);
}

sfpi_inline vFloat low(vFloat high) {
    return as<vFloat>(as<vUInt>(high) << 19 >> 6 | 0x20000000);
}

sfpi_inline vFloat join(vFloat high, vFloat low) {
    return as<vFloat>(as<vInt>(as<vUInt>(high) | as<vUInt>(low) << 6 >> 19) - 0x1000);
}

// ---- Columns and rows

sfpi_inline vInt column_in_tile(int part) {
    return (vInt(sfpi::vConstTileId) & 14) + (16 * (part / 2) + part % 2);
}

sfpi_inline vFloat column(int part, uint32_t first_column) {
    return to_float(as<vUInt>(column_in_tile(part) + int(first_column)));
}

// Padding holds any bits at all, so it is replaced, and not multiplied away.
sfpi_inline vFloat real_or(vFloat x, uint32_t filler_bits, int part, uint32_t real_columns) {
    if (real_columns < 32) {
        v_if(column_in_tile(part) - int(real_columns) >= 0) {
            x = number(filler_bits);
        }
        v_endif;
    }
    return x;
}

template <int steps> sfpi_inline vFloat rotated(vFloat x) {
    if constexpr (steps == 0)
        return x;
    else
        return rotated<steps - 1>(vFloat(sfpi::subvec_shflror1(x)));
}

// In this order, every lane of a row joins the same pairs, and so gets the same bits.
sfpi_inline vFloat row_sum(vFloat x) {
    x += rotated<4>(x);
    x += rotated<2>(x);
    return x + rotated<1>(x);
}

sfpi_inline vFloat row_max(vFloat x) {
    x = sfpi::max(x, rotated<4>(x));
    x = sfpi::max(x, rotated<2>(x));
    return sfpi::max(x, rotated<1>(x));
}

sfpi_inline vFloat row_min(vFloat x) {
    x = sfpi::min(x, rotated<4>(x));
    x = sfpi::min(x, rotated<2>(x));
    return sfpi::min(x, rotated<1>(x));
}

// Of part 0: column 0, in every lane of its row.
sfpi_inline vFloat row_first(vFloat x) {
    return row_sum(real_or(x, 0, 0, 1));
}

// Fills a tile with the first row of one of its groups of rows.
inline void spread_row(uint32_t slot, uint32_t rows) {
    ROLLED for (int part = 0; part < PARTS; part++) {
        const int top = vector_at(slot, part);
        vFloat row = sfpi::dst_reg[top + rows_at(rows)];
        vFloat second = row, third = row, fourth = row;
        sfpi::subvec_transp(row, second, third, fourth);
        ROLLED for (int to = 0; to < ROW_GROUPS; to++) {
            sfpi::dst_reg[top + rows_at(to)] = row;
        }
    }
}

// bfloat8_b shares an exponent among 16 columns, which large padding would take for itself.
inline void clear_padding(uint32_t slot, uint32_t real_columns) {
    ROLLED for (int part = 0; part < PARTS; part++) {
        ROLLED for (int rows = 0; rows < ROW_GROUPS; rows++) {
            const int place = vector_at(slot, part) + rows_at(rows);
            sfpi::dst_reg[place] = real_or(sfpi::dst_reg[place], 0, part, real_columns);
        }
    }
}

// ---- Column sums
//
// A tile of sums serves four tiles of a row, with a group of rows for each. A column's sum is
// spread over that group's four rows until the end. The upper faces have the high parts, and the
// lower faces the low ones.

constexpr int SUMMED_TILES = 4;

sfpi_inline vFloat load_sum(int slot, int tile, int part) {
    const int place = vector_at(slot, part) + rows_at(tile);
    return join(sfpi::dst_reg[place], sfpi::dst_reg[place + rows_at(SUMMED_TILES)]);
}

sfpi_inline void store_sum(int slot, int tile, int part, vFloat sum) {
    const int place = vector_at(slot, part) + rows_at(tile);
    sum = high(sum);
    sfpi::dst_reg[place] = sum;
    sfpi::dst_reg[place + rows_at(SUMMED_TILES)] = low(sum);
}

inline void clear_sums(uint32_t slot) {
    ROLLED for (int i = 0; i < SUMMED_TILES * PARTS; i++) {
        store_sum(slot, i / PARTS, i % PARTS, 0.0f);
    }
}

// Rows of padding hold any bits at all, so they are left out. A lane's vConstTileId is twice its
// place in the vector.
inline void add_rows(uint32_t terms, uint32_t sums, uint32_t tile, uint32_t real_rows) {
    ROLLED for (int part = 0; part < PARTS; part++) {
        const int top = vector_at(terms, part);
        vFloat sum = 0.0f;
        ROLLED for (uint32_t rows = 0; rows < real_rows / 4; rows++) {
            sum += sfpi::dst_reg[top + rows_at(rows)];
        }
        if (real_rows % 4 != 0) {
            const vFloat last = sfpi::dst_reg[top + rows_at(real_rows / 4)];
            v_if(vInt(sfpi::vConstTileId) - int(16 * (real_rows % 4)) < 0) {
                sum += last;
            }
            v_endif;
        }
        store_sum(sums, tile, part, load_sum(sums, tile, part) + sum);
    }
}

inline void merge_sums(uint32_t others, uint32_t sums) {
    ROLLED for (int i = 0; i < SUMMED_TILES * PARTS; i++) {
        const int tile = i / PARTS, part = i % PARTS;
        store_sum(sums, tile, part, load_sum(sums, tile, part) + load_sum(others, tile, part));
    }
}

// Leaves plain numbers: each tile's sums in the first row of its group.
inline void finish_sums(uint32_t slot) {
    ROLLED for (int i = 0; i < SUMMED_TILES * PARTS; i++) {
        const int tile = i / PARTS, part = i % PARTS;
        vFloat first = load_sum(slot, tile, part);
        vFloat second = first, third = first, fourth = first;
        sfpi::subvec_transp(first, second, third, fourth);
        sfpi::dst_reg[vector_at(slot, part) + rows_at(tile)] = (first + second) + (third + fourth);
    }
}

// ---- Comparisons, which give 1 or 0

sfpi_inline vFloat maximum(vFloat a, vFloat b) {
    return sfpi::max(a, b);
}

sfpi_inline vFloat minimum(vFloat a, vFloat b) {
    return sfpi::min(a, b);
}

sfpi_inline vFloat absolute(vFloat x) {
    return sfpi::setsgn(x, 0);
}

// With -0 made into 0, equal numbers have equal bits.
sfpi_inline vFloat plain(vFloat x) {
    v_if(size_bits(x) == 0) {
        x = 0.0f;
    }
    v_endif;
    return x;
}

// `unless_nan` where neither is NaN, and otherwise 0.
sfpi_inline vFloat ordered(vFloat a, vFloat b, vFloat unless_nan) {
    v_if(nan_test(absolute(a) + absolute(b)) < 0) {
        unless_nan = 0.0f;
    }
    v_endif;
    return unless_nan;
}

sfpi_inline vFloat same_bits(vFloat a, vFloat b) {
    vFloat same = 0.0f;
    v_if((as<vInt>(a) ^ as<vInt>(b)) == 0) {
        same = 1.0f;
    }
    v_endif;
    return same;
}

sfpi_inline vFloat equal(vFloat a, vFloat b) {
    return ordered(a, b, same_bits(plain(a), plain(b)));
}

sfpi_inline vFloat not_equal(vFloat a, vFloat b) {
    return 1.0f - equal(a, b);
}

// Beside a number that is 0, or neither tiny nor huge, just an equal one leaves no difference.
sfpi_inline vFloat by_difference(vFloat a, vFloat b, float if_equal) {
    const vInt gap = size_bits(a - b);
    vFloat answer = 1.0f - if_equal;
    v_if(gap == 0) {
        answer = if_equal;
    }
    v_endif;
    return answer;
}

sfpi_inline vFloat matches(vFloat a, vFloat b) {
    return by_difference(a, b, 1.0f);
}

sfpi_inline vFloat differs(vFloat a, vFloat b) {
    return by_difference(a, b, 0.0f);
}

sfpi_inline vFloat less_equal(vFloat a, vFloat b) {
    a = plain(a);
    return ordered(a, b, same_bits(a, sfpi::min(a, plain(b))));
}

sfpi_inline vFloat less(vFloat a, vFloat b) {
    b = plain(b);
    return ordered(a, b, 1.0f - same_bits(b, sfpi::min(plain(a), b)));
}

// The condition is a comparison's result.
sfpi_inline vFloat where(vFloat condition, vFloat a, vFloat b) {
    v_if(as<vInt>(condition) == 0) {
        a = b;
    }
    v_endif;
    return a;
}

// A product in which a 0 outweighs an infinity or a NaN. The minimum takes NaN to be the largest.
sfpi_inline vFloat chain(vFloat a, vFloat b) {
    vFloat product = a * b;
    v_if(as<vInt>(minimum(absolute(a), absolute(b))) == 0) {
        product = 0.0f;
    }
    v_endif;
    return product;
}

// ---- Division and roots

sfpi_inline vFloat reciprocal(vFloat x) {
    // x is m times a power of two, with m from 2 to 4. Each step cubes the error of 1 / m.
    const vFloat minus_m = sfpi::setsgn(sfpi::setexp(x, 128), 1);
    vFloat y = minus_m * 0.1171875f + 0.703125f;
    for (int step = 0; step < 2; step++) {
        const vFloat error = minus_m * y + 1.0f;
        y = (error * error + error) * y + y;
    }
    // The inverted exponent is also right for 0 and for infinity.
    const vFloat scale = as<vFloat>(~as<vInt>(x) & INFINITY_BITS);
    return nan_where(x, sfpi::copysgn(y * scale, x));
}

// a / b from b's reciprocal, mended so that an exact quotient comes out exact.
sfpi_inline vFloat divide_by(vFloat a, vFloat b, vFloat inverse) {
    vFloat quotient = a * inverse;
    const vFloat rest = a - quotient * b;
    v_if(size_bits(rest) - INFINITY_BITS < 0) {
        quotient = rest * inverse + quotient;
    }
    v_endif;
    return quotient;
}

sfpi_inline vFloat divide(vFloat a, vFloat b) {
    return divide_by(a, b, reciprocal(b));
}

// For a positive, finite x. Halving the bits halves the exponent, which is right within 4%.
sfpi_inline vFloat finite_rsqrt(vFloat x) {
    vFloat y = as<vFloat>(0x5f375a86 - as<vInt>(as<vUInt>(x) >> 1));
    vFloat error = 1.0f - (x * y) * y;
    y = (y * error) * (error * 0.375f + 0.5f) + y;
    error = 1.0f - (x * y) * y;
    return (y * 0.5f) * error + y;
}

// `finite` where x is positive and finite, and NaN where it is negative.
sfpi_inline vFloat with_ends(vFloat x, vFloat finite, uint32_t at_zero, uint32_t at_infinity) {
    v_if(as<vInt>(x) < 0) {
        finite = number(0x7fc00000);
    }
    v_endif;
    v_if(size_bits(x) == 0) {
        finite = number(at_zero);
    }
    v_endif;
    v_if(as<vInt>(x) - INFINITY_BITS == 0) {
        finite = number(at_infinity);
    }
    v_endif;
    return finite;
}

sfpi_inline vFloat rsqrt(vFloat x) {
    return with_ends(x, finite_rsqrt(x), INFINITY_BITS, 0);
}

sfpi_inline vFloat sqrt(vFloat x) {
    const vFloat inverse = finite_rsqrt(x);
    const vFloat root = x * inverse;
    return with_ends(x, (x - root * root) * (inverse * 0.5f) + root, 0, INFINITY_BITS);
}

// ---- Exponentials and logarithms. The polynomials are minimax fits.

sfpi_inline vFloat horner(vFloat, float only) {
    return only;
}

// The lowest power comes first.
template <typename... Higher> sfpi_inline vFloat horner(vFloat x, float lowest, Higher... higher) {
    return horner(x, higher...) * x + lowest;
}

// 2 to the f, from -1/2 to 1/2. It is right to 1e-4, which is far below the rounding of bf16.
sfpi_inline vFloat rough_exp2(vFloat f) {
    const vFloat slope =
        (f * 0.054931640625f + sfpi::vConstFloatPrgm2) * f + sfpi::vConstFloatPrgm1;
    return slope * f + 1.0f;
}

// The conversion takes a number's size, and gives at most 255.
sfpi_inline vFloat rough_exp(vFloat x) {
    const vFloat biased = sfpi::max(x * sfpi::vConstFloatPrgm0 + 127.0f, vFloat(0.0f));
    const vUInt exponent = sfpi::convert<sfpi::vUInt8>(biased, sfpi::RoundMode::Nearest);
    return rough_exp2(biased - to_float(exponent)) * as<vFloat>(exponent << 23);
}

// exp(x) is 2 exp(f) times 2 to the n - 1. Beyond the clamp, that is 0 or infinity.
sfpi_inline vFloat exp(vFloat x) {
    constexpr float rounder = 0x1.8p23f;
    vFloat f = sfpi::min(sfpi::max(x, vFloat(-87.5f)), vFloat(89.0f));
    const vFloat rounded = f * sfpi::vConstFloatPrgm0 + rounder;
    const vFloat n = rounded - rounder;
    f = n * -0.69140625f + f;
    f = n * -0.00174093056f + f;
    const vFloat twice = horner(f, 2.0f, 2.0f, 0.999999881f, 0.333330303f, 0.0833369121f,
                                0.0167388208f, 0.00276263221f);
    return nan_where(x, twice * as<vFloat>((as<vUInt>(rounded) + 126) << 23));
}

// x is (1 + f) times a power of two, with 1 + f between the square roots of 1/2 and 2.
sfpi_inline vFloat log(vFloat x) {
    const vUInt exponent = (as<vUInt>(x) + 0x004afb0d) >> 23;
    const vFloat f = as<vFloat>(as<vUInt>(x) - ((exponent - 127) << 23)) - 1.0f;
    const vFloat curve = horner(f, -0.499999911f, 0.333339512f, -0.250017524f, 0.199620441f,
                                -0.165706024f, 0.149184242f, -0.143069118f, 0.0873258039f);
    const vFloat finite = (to_float(exponent) - 127.0f) * 0.693147181f + ((f * f) * curve + f);
    return nan_where(x, with_ends(x, finite, 0xff800000, INFINITY_BITS));
}

// Below 1/16, these two take their series, since the sum or the difference would cancel.
sfpi_inline vFloat log1p(vFloat x) {
    vFloat y = log(x + 1.0f);
    v_if(size_bits(x) - 0x3d800000 < 0) {
        y = (x * x) * horner(x, -0.5f, 1.0f / 3, -0.25f, 0.2f, -1.0f / 6) + x;
    }
    v_endif;
    return y;
}

sfpi_inline vFloat expm1(vFloat x) {
    vFloat y = exp(x) - 1.0f;
    v_if(size_bits(x) - 0x3d800000 < 0) {
        y = (x * x) * horner(x, 0.5f, 1.0f / 6, 1.0f / 24, 1.0f / 120) + x;
    }
    v_endif;
    return y;
}

sfpi_inline vFloat sigmoid(vFloat x) {
    return reciprocal(exp(-x) + 1.0f);
}

// With exp(x) as p / s, where s is a power of two, it is p / (p + s). Negating that sum's bits
// negates its exponent, which gives its reciprocal within 5%, and 0 at the clamp. Right to 3e-4.
sfpi_inline vFloat rough_sigmoid(vFloat x) {
    const vFloat unclamped = x * sfpi::vConstFloatPrgm0 + -127.0f;
    const vFloat biased = sfpi::min(sfpi::max(unclamped, vFloat(-253.0f)), vFloat(0.0f));
    const vUInt exponent = sfpi::convert<sfpi::vUInt8>(biased, sfpi::RoundMode::Nearest);
    const vFloat p = rough_exp2(biased + to_float(exponent));
    const vFloat minus_sum = sfpi::setexp(vFloat(-1.0f), as<vInt>(exponent)) - p;
    const vFloat inverse = as<vFloat>(int(0xfef30000) - as<vInt>(minus_sum));
    const vFloat error = minus_sum * inverse + 1.0f;
    const vFloat y = p * inverse;
    return (error * error + error) * y + y;
}

// Near 0, the form with exp would cancel.
sfpi_inline vFloat tanh(vFloat x) {
    vFloat y = sfpi::copysgn(reciprocal(exp(absolute(x) * 2.0f) + 1.0f) * -2.0f + 1.0f, x);
    v_if(size_bits(x) - 0x3f000000 < 0) {
        const vFloat s = x * x;
        y = (x * s) * horner(s, -0.333331496f, 0.133259878f, -0.0530529507f, 0.0172569919f) + x;
    }
    v_endif;
    return y;
}

// From 1 on, it is 1 - exp(a polynomial), and from 4 on it rounds to 1.
sfpi_inline vFloat erf(vFloat x) {
    const vFloat log_rest =
        horner(sfpi::min(absolute(x), vFloat(4.0f)), -0.000733600813f, -1.12545931f, -0.640915871f,
               -0.100642882f, 0.0206309948f, -0.0026390336f, 0.000154234614f);
    vFloat y = sfpi::copysgn(1.0f - exp(log_rest), x);
    v_if(size_bits(x) - 0x3f800000 < 0) {
        y = x * horner(x * x, 1.12837911f, -0.37612626f, 0.112836003f, -0.0268544443f,
                       0.00518953567f, -0.000802084222f, 7.88912294e-05f);
    }
    v_endif;
    return nan_where(x, y);
}

// A negative base needs a whole exponent, whose last bit gives the sign. Adding 2 to the 23 rounds
// an exponent below that to a whole number, and puts its last bit last.
sfpi_inline vFloat power(vFloat a, vFloat b) {
    vFloat y = exp(log(absolute(a)) * b);
    v_if(size_bits(b) == 0) {
        y = 1.0f;
    }
    v_endif;
    v_if(size_bits(a) - 0x3f800000 == 0) {
        y = 1.0f;
    }
    v_endif;
    a = plain(a);
    v_if(as<vInt>(a) < 0) {
        const vFloat size = sfpi::min(absolute(b), vFloat(0x1p23f));
        const vFloat rounded = size + 0x1p23f;
        y = as<vFloat>(as<vUInt>(y) | as<vUInt>(rounded) << 31);
        v_if(size_bits(rounded - 0x1p23f - size) != 0) {
            y = number(0x7fc00000);
        }
        v_endif;
    }
    v_endif;
    return y;
}

} // namespace lanes

#endif // TRISC_MATH
