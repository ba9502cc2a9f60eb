# A hash table that numbers keys in order of first appearance.

@cython.final
cdef class Numbering:
    cdef u64[::1] keys  # by number
    cdef i32[::1] slots  # open addressing; a number, or -1
    cdef u64 mask  # only slots[:mask + 1] are in use, so that clearing a small table is cheap
    cdef i32 count

    def __init__(self):
        self.keys = np.empty(256, np.uint64)
        self.slots = np.empty(512, np.int32)
        self.clear()

    cdef inline void clear(self) noexcept nogil:
        cdef i32 i
        self.count = 0
        self.mask = 15
        for i in range(16):
            self.slots[i] = -1

    cdef inline u64 slot(self, u64 key) noexcept nogil:
        cdef u64 at = (key * GOLDEN >> 32) & self.mask
        while self.slots[at] >= 0 and self.keys[self.slots[at]] != key:
            at = (at + 1) & self.mask
        return at

    cdef inline bint has(self, u64 key) noexcept nogil:
        return self.slots[self.slot(key)] >= 0

    cdef inline i32 number(self, u64 key) except -1 nogil:
        cdef u64 at = self.slot(key)
        if self.slots[at] >= 0:
            return self.slots[at]
        self.slots[at] = self.count
        self.keys[self.count] = key
        self.count += 1
        if 2 * <u64>self.count > self.mask:
            self.grow()
        return self.count - 1

    def number_all(self, const i64[::1] keys not None):
        """The number of each of `keys`, and where each new key first stands among them."""
        cdef i32[::1] numbers = np.empty(keys.shape[0], np.int32)
        cdef i32[::1] first = np.empty(keys.shape[0], np.int32)
        cdef i32 known = self.count
        cdef i32 n_new = 0
        cdef i32 i
        with nogil:
            for i in range(keys.shape[0]):
                numbers[i] = self.number(keys[i])
                if numbers[i] == known + n_new:
                    first[n_new] = i
                    n_new += 1
        return numbers.base, first.base[:n_new]

    cdef int grow(self) except -1 nogil:
        cdef i64 i
        self.mask = 4 * self.mask + 3
        if self.mask >= <u64>self.slots.shape[0]:
            with gil:
                self.keys = np.resize(self.keys, (self.mask + 1) // 2)
                self.slots = np.empty(self.mask + 1, np.int32)
        for i in range(<i64>self.mask + 1):
            self.slots[i] = -1
        for i in range(self.count):
            self.slots[self.slot(self.keys[i])] = i
        return 0


def renumber(const i32[::1] labels, i32 bound):
    """Relabel values in [0, bound) as 0, 1, ... in order of first appearance. Returns the labels and their count."""
    result = np.empty(labels.shape[0], np.int32)
    cdef i32[::1] new = result
    cdef i32[::1] seen = np.zeros(bound, np.int32)
    cdef i32 count = 0
    cdef i32 i
    with nogil:
        for i in range(labels.shape[0]):
            if not seen[labels[i]]:
                count += 1
                seen[labels[i]] = count
            new[i] = seen[labels[i]] - 1
    return result, count


def renumber_any(const i64[::1] labels):
    """As `renumber`, for values of any size. Unlike numpy.unique, it heeds Ctrl-C."""
    result = np.empty(labels.shape[0], np.int32)
    cdef i32[::1] new = result
    cdef Numbering numbers = Numbering()
    cdef i64 work = 0
    cdef i64 i
    with nogil:
        for i in range(labels.shape[0]):
            new[i] = numbers.number(scramble(labels[i]))
            poll_interrupt(&work, 4)
    return result, numbers.count
