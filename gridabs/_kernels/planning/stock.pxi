# Uniformly random moves, drawn ahead in batches. Where moves have very many outcomes each draw waits for memory, and
# those of a batch wait together. Every move is used once, so walks have the distribution that they would have anyway.

cdef enum:
    BATCH = 16
    MOST_STOCKED_STATES = 1 << 14  # with more, few batches would ever be used up


cdef struct Move:
    double reward
    i32 state

MOVE = np.dtype([("reward", np.float64), ("state", np.int32)], align=True)


@cython.final
cdef class Stock:
    cdef Model model
    cdef Move[:, ::1] moves  # [state, BATCH]
    cdef u8[::1] left  # by state

    def __init__(self, Model model not None):
        self.model = model
        self.moves = np.empty((model.n_states, BATCH), MOVE)
        self.left = np.zeros(model.n_states, np.uint8)

    cdef void clear(self) noexcept nogil:
        self.left[:] = 0

    cdef inline Move take(self, i32 state, u64* stream) noexcept nogil:
        if not self.left[state]:
            stream[0] = self.refill(state, stream[0])
        self.left[state] -= 1
        return self.moves[state, self.left[state]]

    cdef u64 refill(self, i32 state, u64 position) noexcept nogil:
        """In stages without branches, so that the processor runs ahead of each load. Returns the stream's new state."""
        cdef u64* stream = &position
        cdef i32[BATCH] outcomes
        cdef Alias cell
        cdef i32 i, pair
        for i in range(BATCH):
            pair = self.model.first_pair[state] + random_below(stream, self.model.count_pairs(state))
            outcomes[i] = self.model.first_outcome[pair] + random_below(stream, self.model.count_outcomes(pair))
        for i in range(BATCH):
            cell = self.model.aliases[outcomes[i]]
            outcomes[i] += (<u32>random_word(stream) >= cell.share) * (cell.other - outcomes[i])
        for i in range(BATCH):
            self.moves[state, i] = Move(self.model.reward[outcomes[i]], self.model.next_state[outcomes[i]])
        self.left[state] = BATCH
        return position
