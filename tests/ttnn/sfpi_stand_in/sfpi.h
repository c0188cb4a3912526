// Stands in for SFPI's vector language, which the bodies of Tenstorrent's SFPU functions are
// written in, as is kernels/lanes.h. It knows names, accepts any expression and computes nothing.
#pragma once

#include <type_traits>

#define sfpi_inline inline
#define v_if(condition) \
    {                   \
        (void)(condition);
#define v_elseif(condition)
#define v_else
#define v_and(condition)
#define v_endif }

namespace sfpi {

struct Lanes {
    Lanes() = default;
    template <class... Any> constexpr Lanes(const Any &...) {
    }
    Lanes get() const;
    void in_use() const;
    Lanes &operator[](Lanes) const;
    template <auto...> Lanes &mode(Lanes = {}) const;
};

// Distinct types, since their functions are overloaded on them.
template <int> struct Vector : Lanes {
    template <class... Any> constexpr Vector(const Any &...) {
    }
};
using vFloat = Vector<0>;
using vInt = Vector<1>;
using vUInt = Vector<2>;
using vMag = Lanes;
using vSMag = Lanes;
using vSMag8 = Lanes;
using vSMag16 = Lanes;
using vUInt8 = Lanes;
using vFloat16b = Lanes;
using sFloat16a = Lanes;
using sFloat16b = Lanes;
using vLut8si = Lanes;
using vLut16ii = Lanes;
using vLut16ss = Lanes;
using lreg_pressure = Lanes;

extern Lanes dst_reg, l_reg;
extern vFloat vConstFloatPrgm0, vConstFloatPrgm1, vConstFloatPrgm2;
extern vInt vConstIntPrgm0, vConstIntPrgm1, vConstIntPrgm2, vConstTileId;

enum class DataLayout { I32, M32, U16 };
enum class ExponentMode { Biased };
enum class LRegs { LReg0, LReg1, LReg2, LReg4, LReg5, LReg6 };
enum class LutSign { Retain };
enum class MantissaMode { ImplicitOne };
enum class RoundMode { Nearest };
enum class ShiftMode { Logical };

// clang-format off
constexpr unsigned
    SFPABS_MOD1_INT{}, SFPARECIP_MOD1_RECIP{}, SFPCAST_MOD1_INT32_TO_FP32_RNE{},
    SFPEXMAN_MOD1_PAD9{}, SFPIADD_MOD1_ARG_2SCOMP_LREG_DST{}, SFPIADD_MOD1_CC_GTE0{},
    SFPIADD_MOD1_CC_LT0{}, SFPIADD_MOD1_CC_NONE{}, SFPLOADI_MOD0_FLOATA{}, SFPLOADI_MOD0_FLOATB{},
    SFPLOADI_MOD0_LOWER{}, SFPLOADI_MOD0_UPPER{}, SFPLOADI_MOD0_USHORT{}, SFPMAD_MOD1_OFFSET_NONE{},
    SFPSETCC_MOD1_LREG_EQ0{}, SFPSETCC_MOD1_LREG_GTE0{}, SFPSETCC_MOD1_LREG_LT0{},
    SFPSETCC_MOD1_LREG_NE0{}, SFPSHFT2_MOD1_SHFT_IMM{}, SFPSHFT2_MOD1_SUBVEC_SHFLROR1{},
    SFPSTOCHRND_MOD1_FP32_TO_FP16B{}, SFPSTOCHRND_RND_EVEN{}, SFPSWAP_MOD1_SWAP{},
    SFPSWAP_MOD1_VEC_MIN_MAX{};

template <class... Types>
concept AnyLanes = (std::is_base_of_v<Lanes, Types> || ...);

#define BINARY(name) template <class A, class B> requires AnyLanes<A, B> Lanes name(const A &, const B &);
BINARY(operator+) BINARY(operator-) BINARY(operator*) BINARY(operator&) BINARY(operator|)
BINARY(operator^) BINARY(operator<<) BINARY(operator>>) BINARY(operator+=) BINARY(operator-=)
BINARY(operator*=) BINARY(operator&=) BINARY(operator|=) BINARY(operator^=) BINARY(operator<<=)
BINARY(operator>>=) BINARY(operator<) BINARY(operator>=) BINARY(operator==)
BINARY(operator>) BINARY(operator<=) BINARY(operator!=) BINARY(operator&&) BINARY(operator||)
#undef BINARY
template <AnyLanes A> A operator-(const A &);
template <AnyLanes A> A operator~(const A &);
Lanes operator!(Lanes);
Lanes operator++(Lanes, int);

#define FUNCTION(name) template <auto..., class... Any> Lanes name(const Any &...);
FUNCTION(abs) FUNCTION(addexp) FUNCTION(approx_recip) FUNCTION(clamp) FUNCTION(copyman)
FUNCTION(copysgn) FUNCTION(exexp) FUNCTION(exman) FUNCTION(is_finite) FUNCTION(is_nan) FUNCTION(lut)
FUNCTION(max) FUNCTION(min) FUNCTION(nearby) FUNCTION(setexp) FUNCTION(setman) FUNCTION(setsgn)
FUNCTION(setsgn2) FUNCTION(shft) FUNCTION(subvec_shflror1) FUNCTION(subvec_transp)
FUNCTION(symmetric_clamp)
#undef FUNCTION
    // clang-format on

    template <class To>
    To as(Lanes);
template <class To> To convert(Lanes, Lanes = {});

} // namespace sfpi

template <class... Any> sfpi::Lanes __builtin_rvtt_sfpgt(const Any &...);
template <class... Any> sfpi::Lanes __builtin_rvtt_sfpmad(const Any &...);
