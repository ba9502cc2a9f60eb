# A growing array of structs, and a running standard deviation.

@cython.final
cdef class Pool:
    """Adding to it may move `data`, so no pointer into it may be held across that."""
    cdef object memory
    cdef u8* data
    cdef i64 item_size
    cdef i64 capacity
    cdef i32 count

    def __init__(self, i64 item_size):
        self.item_size = item_size

    cdef inline i32 add(self, i32 count) except -1 nogil:
        """Append `count` items, all zero, and return the index of the first."""
        if <i64>self.count + count > self.capacity:
            self.grow(<i64>self.count + count)
        memset(self.data + self.count * self.item_size, 0, count * self.item_size)
        self.count += count
        return self.count - count

    cdef int grow(self, i64 needed) except -1 with gil:
        if needed * self.item_size > 1 << 31:
            raise LimitError("the search has outgrown 2 GiB; use fewer simulations")
        cdef u8[::1] larger = np.empty((2 * needed + 64) * self.item_size, np.uint8)
        if self.count:
            memcpy(&larger[0], self.data, self.count * self.item_size)
        self.memory = larger
        self.data = &larger[0]
        self.capacity = 2 * needed + 64
        return 0


cdef struct Spread:
    double count
    double total
    double squares


cdef inline void replace_value(Spread* spread, double old, double new) noexcept nogil:
    """To add a value instead, raise the count and replace 0."""
    spread.total += new - old
    spread.squares += new * new - old * old


cdef inline double deviation_of(Spread* spread) noexcept nogil:
    cdef double mean = spread.total / spread.count
    return sqrt(max(spread.squares / spread.count - mean * mean, 0.0))
