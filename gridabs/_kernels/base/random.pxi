# Random numbers: SplitMix64 (Steele, Lea and Flood 2014), whose whole state is one word.

cdef extern from *:
    """
    #define GOLDEN 0x9E3779B97F4A7C15ULL
    """
    const u64 GOLDEN


cdef inline u64 scramble(u64 x) noexcept nogil:
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline u64 new_stream(u64 seed, u64 index) noexcept nogil:
    """The state of the `index`th independent stream of `seed`."""
    return scramble(scramble(seed + GOLDEN) + index * GOLDEN)


cdef inline u64 random_word(u64* stream) noexcept nogil:
    stream[0] += GOLDEN
    return scramble(stream[0])


cdef inline double random_unit(u64* stream) noexcept nogil:
    """Uniform in [0, 1)."""
    return <i64>(random_word(stream) >> 11) * (1.0 / 9007199254740992.0)


cdef inline i32 random_below(u64* stream, u32 bound) noexcept nogil:
    """Uniform in [0, bound), without bias (Lemire 2019)."""
    cdef u64 product = (random_word(stream) >> 32) * bound
    while <u32>product < bound and <u32>product < (<u32>0 - bound) % bound:
        product = (random_word(stream) >> 32) * bound
    return <i32>(product >> 32)
