# Uniformly random walks, several at once. Each move waits for the last, so the processor has time for other walks.

cdef enum:
    LANES = 4  # the most walks at once
    LONGEST_BLOCK = 32  # moves, between two looks at whether any walk goes on
    FRACTION_BITS = 56  # of a random word; multiplying by a count moves a choice into the bits above


cdef struct Walk:
    i32 state
    i32 moves
    u64 stream
    double total  # its discounted return, once it has been walked


@cython.final
cdef class Walks:
    cdef Model model
    # By outcome: its reward, and the outcomes of the state that it leads to. Four more, at `end`, stand for having
    # ended, and lead to each other for nothing.
    cdef double[::1] reward
    cdef u32[::1] first_onward, n_onward
    cdef u32 end
    cdef Alias[::1] aliases  # over all of a state's outcomes; None where those are few and equally likely
    cdef bint has_four  # whether there are four such outcomes everywhere, as on a map, so that two bits choose
    cdef i32 block  # the choices that one random word is good for

    def __init__(self, Model model not None):
        first = np.asarray(model.first_outcome)[model.first_pair]
        counts = np.diff(first)
        terminal = np.asarray(model.terminal, np.bool_)
        self.model = model
        self.end = model.next_state.shape[0]
        self.reward = np.append(model.reward, np.zeros(4))
        self.first_onward = by_outcome(model, np.where(terminal, self.end, first[:model.n_states]), self.end)
        self.has_four = model.deterministic and np.all((counts == 4) | terminal)
        self.n_onward = None if self.has_four else by_outcome(model, np.where(terminal, 4, counts), 4)
        self.aliases = None
        self.block = LONGEST_BLOCK
        if not model.deterministic or model.most_pairs > 1 << (64 - FRACTION_BITS):
            chances = np.append(model.probability / np.repeat(np.diff(model.first_pair), counts), [0.25] * 4)
            self.aliases = alias_tables(np.append(first, np.int32(self.end + 4)), chances, max(counts.max(), 4))
        elif not self.has_four:
            self.block = 1 + (FRACTION_BITS - 32) // max((<object>model.most_pairs - 1).bit_length(), 1)

    cdef inline void walk(self, Walk* walks, i32 count) noexcept nogil:
        """Set the totals of up to LANES `walks`. None depends on the others, which it may walk on with in vain."""
        cdef const double* reward = &self.reward[0]
        cdef const u32* first_onward = &self.first_onward[0]
        cdef u64[LANES] first, choices, bits
        cdef double[LONGEST_BLOCK + 1][LANES] totals  # after each move of a block
        cdef double gamma = self.model.gamma
        cdef double discount = 1
        cdef i32 left = 0
        cdef i32 lane, move, block
        cdef u64 word, outcome
        for lane in range(count):
            first[lane] = self.model.outcomes_from(walks[lane].state)
            choices[lane] = self.model.outcomes_from(walks[lane].state + 1) - first[lane]
            totals[0][lane] = 0
            left = max(left, walks[lane].moves)
        while left > 0 and discount > NEGLIGIBLE:
            block = min(self.block, left)
            for lane in range(count):
                bits[lane] = random_word(&walks[lane].stream)
            # Three loops, since compilers leave a test inside one.
            if self.has_four:
                for move in range(block):
                    for lane in range(count):
                        outcome = first[lane] + (bits[lane] & 3)
                        bits[lane] >>= 2
                        first[lane] = first_onward[outcome]
                        totals[move + 1][lane] = totals[move][lane] + discount * reward[outcome]
                    discount *= gamma
            elif self.aliases is None:
                for move in range(block):
                    for lane in range(count):
                        bits[lane] = (bits[lane] & ((<u64>1 << FRACTION_BITS) - 1)) * choices[lane]
                        outcome = first[lane] + (bits[lane] >> FRACTION_BITS)
                        first[lane] = first_onward[outcome]
                        choices[lane] = self.n_onward[outcome]
                        totals[move + 1][lane] = totals[move][lane] + discount * reward[outcome]
                    discount *= gamma
            else:
                for move in range(block):
                    for lane in range(count):
                        word = random_word(&bits[lane])
                        outcome = first[lane] + ((word >> 32) * choices[lane] >> 32)
                        outcome += (<u32>word >= self.aliases[outcome].share) * (self.aliases[outcome].other - outcome)
                        first[lane] = first_onward[outcome]
                        choices[lane] = self.n_onward[outcome]
                        totals[move + 1][lane] = totals[move][lane] + discount * reward[outcome]
                    discount *= gamma
            left = 0
            for lane in range(count):
                totals[0][lane] = totals[min(walks[lane].moves, block)][lane]
                walks[lane].moves = max(walks[lane].moves - block, 0) * (first[lane] != self.end)
                left = max(left, walks[lane].moves)
        for lane in range(count):
            walks[lane].total = totals[0][lane]


cdef Walks walks_of(Model model):
    """None where moves have many outcomes, or where the tables would cost more time and memory than they save."""
    if model.has_aliases or model.next_state.shape[0] > 1 << (25 if model.deterministic else 22):
        return None
    return Walks(model)


cdef by_outcome(Model model, by_state, u32 after_the_end):
    """The number of each outcome's next state, and then four times `after_the_end`."""
    return np.append(by_state.astype(np.uint32)[model.next_state], np.full(4, after_the_end, np.uint32))
