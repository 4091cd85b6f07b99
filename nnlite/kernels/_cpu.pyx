"""Asks the processor which of the compiled instruction sets it can run."""

cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    #define HAS_AVX512 (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
    #define HAS_VNNI (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni"))
    #else
    #define HAS_AVX2 0
    #define HAS_AVX512 0
    #define HAS_VNNI 0
    #endif
    """
    bint HAS_AVX2, HAS_AVX512, HAS_VNNI


def instruction_sets():
    names = ["baseline"]
    if HAS_AVX2:
        names.append("avx2")
        if HAS_AVX512:
            names.append("avx512")
    return names


def has_vnni():
    """Whether it has the integer products that the integer runtime's avx512 variant needs."""
    return HAS_VNNI
