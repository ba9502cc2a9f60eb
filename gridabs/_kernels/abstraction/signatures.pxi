# A pair's signature under a partition, as a 64-bit hash: its expected reward and its chance of reaching each block.

@cython.final
cdef class SignatureHasher:
    cdef Model model
    cdef const i32[::1] block  # by state; refinement changes it between calls
    cdef Numbering known  # the buckets that stand for the numbers seen so far
    cdef double[::1] mass  # by block; all 0 between calls
    cdef i32[::1] reached

    def __init__(self, Model model not None, const i32[::1] block not None):
        self.model = model
        self.block = block
        self.known = Numbering()
        self.mass = np.zeros(model.n_states)
        self.reached = np.empty(model.most_outcomes, np.int32)

    cdef inline u64 rounded(self, double x) except? 1 nogil:
        """A key that numbers share if they differ only by rounding (about 3e-11 of their size).

        Plain rounding would part two such numbers on either side of a bucket's edge, so a number joins a
        neighbouring bucket that is already in use.
        """
        cdef u64 bucket = 0
        if x == 0:
            return 0
        memcpy(&bucket, &x, 8)
        bucket >>= 17
        if self.known.has(bucket):
            return bucket
        if self.known.has(bucket - 1):
            return bucket - 1
        if self.known.has(bucket + 1):
            return bucket + 1
        self.known.number(bucket)
        return bucket

    cdef inline u64 signature(self, i32 pair) except? 1 nogil:
        cdef u64 total = self.rounded(self.model.mean_reward[pair]) * GOLDEN
        cdef i32 outcome, block, i
        cdef i32 count = 0
        if self.model.deterministic:
            return scramble(total + self.block[self.model.next_state[pair]] + 1)
        for outcome in range(self.model.first_outcome[pair], self.model.first_outcome[pair + 1]):
            block = self.block[self.model.next_state[outcome]]
            if self.mass[block] == 0:
                self.reached[count] = block
                count += 1
            self.mass[block] += self.model.probability[outcome]
        for i in range(count):
            block = self.reached[i]
            total += scramble(self.rounded(self.mass[block]) * GOLDEN + block + 1)
            self.mass[block] = 0
        return scramble(total)
